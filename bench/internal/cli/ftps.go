package cli

import (
	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/node/ftps/byhand"
)

func newFTPSCommand(*app) *cobra.Command { return byhand.Command() }
