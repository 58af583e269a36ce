package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/live"
	"github.com/lossybench/lossybench/internal/base/session"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial"
)

func newFaultCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fault 'ACTION TARGET'",
		Short: "Apply a fault to a cluster that is up, now",
		Long: `Apply one fault to a cluster that 'lossybench up' keeps running, and print what it hit.
Write it like a line of a schedule (docs/faults.md), without the time. The command
waits until the cluster is ready, and returns once the fault is in force.

The exit status is 1 if the fault found nothing to act on, and 2 if it is wrong.`,
		Example: `  lossybench fault 'partition leader|rest'
  lossybench fault link 1-2 delay=200ms for 10s
  lossybench fault --cluster etcd heal`,
		Args: cobra.MinimumNArgs(1),
	}
	choice := addClusterFlag(cmd)
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return fault.Actions(), cobra.ShellCompDirectiveNoFileComp
		}
		return append(completeNodes(*choice), fault.CommonWords()...), cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		line := strings.Join(words, " ")
		if _, err := fault.ParseNow(line); err != nil {
			return usage(err)
		}
		cluster, err := live.Find(cmd.Context(), *choice)
		if err != nil {
			return usage(err)
		}
		hits, err := cluster.Fault(cmd.Context(), line)
		if errors.As(err, new(trial.Refusal)) {
			return usage(err)
		}
		for _, hit := range hits {
			fmt.Fprintln(app.stdout, hit)
		}
		return err
	}
	return cmd
}

func addClusterFlag(cmd *cobra.Command) (choice *string) {
	choice = cmd.Flags().String("cluster", "", "the process id or the workload of one of several clusters (default $"+session.ClusterVariable+")")
	*choice = os.Getenv(session.ClusterVariable)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("cluster", func(*cobra.Command, []string, string) (choices []string, _ cobra.ShellCompDirective) {
		clusters, _ := live.List()
		for _, c := range clusters {
			choices = append(choices, cobra.CompletionWithDesc(strconv.Itoa(c.PID), c.Workload))
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}))
	return choice
}

// completeNodes lists the ids and the roles of the chosen cluster.
func completeNodes(choice string) (targets []string) {
	clusters, _ := live.List()
	for _, c := range clusters {
		if !c.Is(choice) {
			continue
		}
		for i, role := range c.Nodes {
			targets = append(targets, cobra.CompletionWithDesc(strconv.Itoa(i+1), role))
		}
		return append(targets, c.Roles...)
	}
	return nil
}
