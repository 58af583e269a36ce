package programnode

import (
	"syscall"

	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/orchestrator/internal/control"
)

func setUpNamespaces(control.Host) (syscall.SysProcAttr, error) {
	return syscall.SysProcAttr{}, stack.ErrNotLinux
}

func runAs(*role.Account) syscall.SysProcAttr { return syscall.SysProcAttr{} }

func readTCPDefaults(stack.Config, stack.Stack) (reports.TransportSettings, error) {
	return reports.TransportSettings{}, stack.ErrNotLinux
}
