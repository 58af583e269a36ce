package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
)

// In a user namespace, root still owns the TUN device but has no more power than
// anyone else.
func TestTheKernelBackendNeedsNoPrivilege(t *testing.T) {
	namespacetest.NeedKernel(t)
	cmd := exec.CommandContext(t.Context(), "lossybench", "exec", "--", "true")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}},
	}
	var said strings.Builder
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		t.Skipf("needs user namespaces: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v: %s", err, &said)
	}
}
