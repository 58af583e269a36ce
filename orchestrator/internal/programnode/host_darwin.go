package programnode

import (
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/reports"
)

func (*runtime) nameHost() error { return stack.ErrNotLinux }

func readTCPDefaults(stack.Config, stack.Stack) (reports.TransportSettings, error) {
	return reports.TransportSettings{}, stack.ErrNotLinux
}
