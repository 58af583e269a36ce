package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/shell"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/explanation"
)

func newExplainCommand(app *app) *cobra.Command {
	var wanted string
	cmd := &cobra.Command{
		Use:   "explain DIR...",
		Short: "Say why a trial was slow: which packet was dropped, and where the time went",
		Long: `Explain the slowest traced trial of a run, or the trial that --trial names. A trial
that failed counts as the slowest.

For each slow message on the critical path, explain says when it was sent, which
packet was dropped and why, when the data was sent again, and what the sender's
round-trip estimate was. It then divides the latency into propagation, loss recovery,
queueing, protocol timers and the host.

If the run was made without --trace, explain prints the command that repeats that
one trial with a trace.`,
		Example: `  lossybench explain results
  lossybench explain results --trial 1-ring-15-quic/trial-7
  lossybench explain results --trial 1-ring-15-quic`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			run, err := app.loadRuns(false, dirs...)
			if err != nil {
				return usage(err)
			}
			traces, err := reports.LoadTraces(dirs...)
			if err != nil {
				return usage(err)
			}
			chosen, err := chooseTrial(run, traces, wanted)
			if err != nil {
				return usage(err)
			}
			_, err = io.WriteString(app.stdout, chosen.text(run))
			return err
		},
	}
	cmd.Flags().StringVar(&wanted, "trial", "", "`NAME` of a trial, such as 0-ring-5-tcp/trial-3; a cell's name or a trial's number picks the slowest that matches")
	return cmd
}

// A storedTrial has a nil trace if the run recorded none for it.
type storedTrial struct {
	*reports.Trial
	name  string
	trace *reports.Trace
}

// chooseTrial takes the slowest of the trials that match, and prefers those with a trace.
func chooseTrial(run *reports.Run, traces []reports.Trace, wanted string) (storedTrial, error) {
	if len(run.Trials) == 0 {
		return storedTrial{}, fmt.Errorf("%s holds no finished trial", run.Manifests[0].Dir)
	}
	traceOf := map[string]*reports.Trace{}
	for i, t := range traces {
		traceOf[t.Key()+strconv.Itoa(t.Number)] = &traces[i]
	}
	var matching, traced []storedTrial
	for i := range run.Trials {
		t := storedTrial{Trial: &run.Trials[i], name: run.Trials[i].Name}
		if t.name == "" {
			t.name, _ = sweep.NameOf(run, t.Trial)
		}
		cell, trial, _ := strings.Cut(t.name, "/")
		if !slices.Contains([]string{"", t.name, cell, trial, strconv.Itoa(t.Number)}, wanted) {
			continue
		}
		if t.trace = traceOf[t.Key()+strconv.Itoa(t.Number)]; t.trace != nil {
			traced = append(traced, t)
		}
		matching = append(matching, t)
	}
	if len(matching) == 0 {
		example, _ := sweep.NameOf(run, &run.Trials[0])
		if example == "" {
			example = strconv.Itoa(run.Trials[0].Number)
		}
		return storedTrial{}, fmt.Errorf("--trial: the run has no trial %.80q: name a trial as in %s", wanted, example)
	}
	if len(traced) > 0 {
		matching = traced
	}
	return slices.MaxFunc(matching, func(a, b storedTrial) int { return explanation.Slower(a.Trial, b.Trial) }), nil
}

func (t storedTrial) text(run *reports.Run) string {
	_, manifest := sweep.NameOf(run, t.Trial)
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n", explanation.Heading(run, t.name, t.Trial))
	if t.trace == nil {
		fmt.Fprintf(&text, "\nThis trial has no trace. %s", t.repeat(manifest))
		return text.String()
	}
	// A trace from before trials had names has no packets either, and its captures keep their own times.
	if t.trace.Name == "" {
		fmt.Fprintf(&text, "%s\nAn older release made this trace. %s", explanation.Of(t.trace), t.repeat(manifest))
		return text.String()
	}
	var files []string
	for _, file := range []string{"traces/" + t.name + ".json", "pcap/" + t.name + ".pcap", "qlog/" + t.name} {
		path := filepath.Join(manifest.Dir, file)
		if _, err := os.Stat(path); err == nil {
			files = append(files, path)
		}
	}
	fmt.Fprintf(&text, "Times count from the trial's start, here and in: %s\n\n%s", shell.Line(files...), explanation.Of(t.trace))
	return text.String()
}

// repeat gives the commands that run the trial again with a trace, and explain it.
func (t storedTrial) repeat(m reports.Manifest) string {
	source := filepath.Join(m.Dir, "manifest.json")
	if strings.HasPrefix(source, "-") {
		source = "./" + source
	}
	what, selection, trial := "it", []string{"--only", t.name}, []string(nil)
	if t.name == "" && m.Shard != nil {
		what, selection = "its shard", []string{"--shard", fmt.Sprintf("%d/%d", m.Shard.Index, m.Shard.Count)}
		trial = []string{"--trial", strconv.Itoa(t.Number)}
	}
	out := unusedPath("traced-" + strings.ReplaceAll(selection[1], "/", "-"))
	text := fmt.Sprintf("To repeat %s with the same seed and a trace, and then explain it:\n\n  %s\n  %s\n", what,
		shell.Line(slices.Concat([]string{os.Args[0], "run", source}, selection, []string{"--trace", "--out", out})...),
		shell.Line(append([]string{os.Args[0], "explain", out}, trial...)...))
	if len(m.Command) > 0 && filepath.Base(m.Command[0]) != filepath.Base(os.Args[0]) {
		text += fmt.Sprintf("\nThe program %q made the run. Use it for the first command if the workload is its own.\n", m.Command[0])
	}
	if backend.Backend(t.Network).InRealTime() {
		text += "\nThe seed repeats the losses of each link, but not the host's timing, so the latency may differ.\n"
	}
	return text
}

func unusedPath(base string) string {
	for path, n := base, 2; ; path, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}
