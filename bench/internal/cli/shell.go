package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/live"
	"github.com/lossybench/lossybench/internal/base/session"
)

// exitNoShell is what env and timeout use too, to tell their own failure from their command's.
const exitNoShell = 125

func newShellCommand(*app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shell NODE [-- COMMAND [ARG...]]",
		Short: "Open a terminal on a node of a cluster that is up, or run a command there",
		Long: `Start your $SHELL, or a command, on a node that 'lossybench up' keeps running. NODE is an
id, or a role such as leader. The command uses the node's emulated network, and has its
user, folder and environment. The names node-1, node-2 and so on lead to the nodes.

The exit status is that of the command. It is 125 if the node could not be entered,
or died first. shell needs the kernel backend; see lossybench doctor.`,
		Example: `  lossybench shell 2
  lossybench shell 1 -- ping -c 3 node-2
  lossybench shell leader -- etcdctl endpoint status`,
		Args: cobra.MinimumNArgs(1),
	}
	choice := addClusterFlag(cmd)
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return completeNodes(*choice), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" || cmd.ArgsLenAtDash() == 0 {
			return usagef("name a node first, as in: lossybench shell 1 -- hostname")
		}
		status, err := runOnNode(cmd.Context(), *choice, args[0], args[1:])
		if err != nil && status == 0 {
			status = exitNoShell
		}
		return passedStatus{status, err}
	}
	return cmd
}

func runOnNode(ctx context.Context, choice, target string, command []string) (status int, err error) {
	cluster, err := live.Find(ctx, choice)
	if err != nil {
		return 0, err
	}
	conn, err := cluster.Shell(ctx, target)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if len(command) == 0 {
		command = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	}
	status, err = session.Run(conn, command)
	if errors.Is(err, session.ErrCutOff) {
		err = fmt.Errorf("%w, because its node or the cluster has ended", err)
	}
	return status, err
}
