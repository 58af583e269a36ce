package selfexec

import (
	"cmp"
	"os/exec"
	"syscall"
)

// runSelf starts this very program, even if its file has since been replaced.
// The child dies with us, even while it is stopped, unless the command asks for another signal.
func runSelf(command *exec.Cmd) error {
	command.Path = "/proc/self/exe"
	command.SysProcAttr.Pdeathsig = cmp.Or(command.SysProcAttr.Pdeathsig, syscall.SIGKILL)
	return command.Start()
}
