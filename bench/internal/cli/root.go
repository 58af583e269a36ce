// Package cli is the lossybench command line, one file a command.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/byhand"
)

// An app is what all commands share. Results go to stdout; progress and
// warnings go to stderr.
type app struct {
	workloads      []node.Workload
	stdout, stderr io.Writer
	// workDone says that a signal now cuts short only a wait, and so leaves the exit status alone.
	workDone   bool
	interrupts interrupts
}

// warnf tells the user of something that does not stop the command.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintf(a.stderr, "warning: "+format+"\n", args...)
}

// Main runs the command that os.Args names, and returns its exit status.
func Main(workloads []node.Workload) int {
	app := &app{workloads: workloads, stdout: os.Stdout, stderr: os.Stderr}
	ctx := app.interrupts.watch(context.Background())
	command, err := newRootCommand(app).ExecuteContextC(ctx)
	return app.exitStatus(ctx, command, err)
}

func newRootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "lossybench",
		Short: "Benchmark distributed protocols over TCP, TLS and QUIC on an emulated network",
		Long: `lossybench benchmarks distributed protocols and unchanged programs on a network
that delays and loses packets, in real or virtual time. It checks every trial of a
built-in protocol, and marks results that this machine's CPU limited (host-bound).

Exit status:
  0    The command succeeded.
  1    A trial failed or missed a condition, or the run could not continue.
  2    The usage or the input was wrong, and no node was started.
  130  The command was interrupted.`,
		Example: `  lossybench list
  lossybench run --workload bully,ring --nodes 15 --transport tcp,quic --delay 5ms --loss 1%`,
		Version:       sweep.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(app.stdout)
	root.SetErr(app.stderr)
	root.SetFlagErrorFunc(app.suggestFlag)
	root.AddCommand(
		newRunCommand(app),
		newSearchCommand(app),
		newPaperCommand(app),
		newListCommand(app),
		newServeCommand(app),
		newReportCommand(app),
		newCompareCommand(app),
		newExplainCommand(app),
		newShrinkCommand(app),
		newExecCommand(app),
		newUpCommand(app),
		newFaultCommand(app),
		newShellCommand(app),
		byhand.Command(),
		newDoctorCommand(app),
		newVersionCommand(app),
	)
	addCompletionCommand(root)
	markFailures(root)
	return root
}
