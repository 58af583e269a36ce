package namespace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/stack"
)

// Probe says whether a child can really configure a TUN device. The error says
// why not, and the remedy. The program must have called [Init].
func Probe() error {
	tun, err := unix.Open(stack.TUNPath, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot open %s (%w): %s", stack.TUNPath, err, tunRemedy(err))
	}
	unix.Close(tun)
	socket, device, err := JoinUDP(stack.Config{Backend: backend.Kernel, Node: 1})
	if errors.Is(err, errNoInit) {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, namespaceRemedy(os.Geteuid() == 0, sysctl))
	}
	return errors.Join(socket.Close(), device.Close())
}

func tunRemedy(err error) string {
	if errors.Is(err, unix.EACCES) {
		return "run `sudo chmod 666 " + stack.TUNPath + "`, its usual mode"
	}
	const container = "start the container with `--device " + stack.TUNPath + " --cap-add SYS_ADMIN --cap-add NET_ADMIN`"
	if errors.Is(err, fs.ErrPermission) {
		return container
	}
	return "run `sudo modprobe tun`, or " + container
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(value))
}

func namespaceRemedy(root bool, sysctl func(name string) string) string {
	for _, rule := range []struct {
		name, forbids, allows string
		bindsRoot             bool
	}{
		{"user.max_net_namespaces", "0", "10000", true},
		{"user.max_user_namespaces", "0", "10000", false},
		{"kernel.unprivileged_userns_clone", "0", "1", false},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0", false},
	} {
		if (rule.bindsRoot || !root) && sysctl(rule.name) == rule.forbids {
			return fmt.Sprintf("run `sudo sysctl -w %s=%s`", rule.name, rule.allows)
		}
	}
	return "run as root; a container also needs `--cap-add SYS_ADMIN --cap-add NET_ADMIN`"
}
