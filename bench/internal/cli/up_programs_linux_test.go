//go:build programs

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestWithEtcdUp(t *testing.T) {
	d := newKernelDesk(t)
	file, err := filepath.Abs("../../examples/etcd/linearizable.yaml")
	if err != nil {
		t.Fatal(err)
	}
	up := d.up(file, "--no-faults", "--timeout", "2m")
	put := func(limit string) []string {
		return []string{"shell", "1", "--", "etcdctl", "--command-timeout", limit, "put", "greeting", "hello"}
	}
	d.expect(0, "^OK\n$", put("30s")...)
	d.expect(0, `partition 1\|2-6`, "fault", "partition 1|rest")
	d.expect(1, "deadline exceeded", put("2s")...)
	d.expect(0, "heal", "fault", "heal")
	// A write that meets an election is lost.
	d.eventually("a write succeeds", func() bool {
		write := d.start(put("2s")...)
		<-write.ended
		return write.stdout.String() == "OK\n"
	})
	d.eventually("the load goes on", func() bool { return metric(up, `load_messages_per_second.*stage="delivered"`) > 0 })
	if os.Geteuid() == 0 {
		d.expectNobodyIsRefused()
	}
	d.expectNothingAfterKill(up)
}

func (d desk) expectNobodyIsRefused() {
	if err := os.Chmod(d.tmp, 0o755); err != nil {
		d.t.Fatal(err)
	}
	for status, args := range map[int][]string{2: {"fault", "crash all"}, 125: {"shell", "1", "--", "true"}} {
		startProcess(d.t, func(cmd *exec.Cmd) {
			d.sit(cmd)
			// The folders of the test and of its executable are closed to other users.
			cmd.Dir, cmd.Path = "/", "/proc/self/exe"
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}, args...).expectExit(status, "obeys only the user who started it")
	}
}
