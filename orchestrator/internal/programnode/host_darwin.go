package programnode

import (
	"github.com/lossybench/lossybench/internal/base/transportparam"
	"github.com/lossybench/lossybench/internal/network/stack"
)

func (*runtime) nameHost() error { return stack.ErrNotLinux }

func readTCPDefaults(stack.Config, stack.Stack) (transportparam.InUse, error) {
	return transportparam.InUse{}, stack.ErrNotLinux
}
