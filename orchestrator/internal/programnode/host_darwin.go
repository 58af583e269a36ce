package programnode

import (
	"syscall"

	"github.com/lossybench/lossybench/internal/base/transportparam"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

func setUpMachine(control.Host) (syscall.SysProcAttr, error) {
	return syscall.SysProcAttr{}, stack.ErrNotLinux
}

func readTCPDefaults(stack.Config, stack.Stack) (transportparam.InUse, error) {
	return transportparam.InUse{}, stack.ErrNotLinux
}
