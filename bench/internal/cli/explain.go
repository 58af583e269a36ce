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
		Short: "Say why a trial was slow or wrong: where the time went, or what led to a violation",
		Long: `Explain the slowest traced trial of a run, or the trial that --trial names. A trial
that failed counts as the slowest.

A violation comes before any other trial, and needs no trace. explain then says what
the check found, and tells the faults and the operations that show it in order of time.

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

// chooseTrial takes the slowest of the trials that match. It prefers violations, and then those with a trace.
func chooseTrial(run *reports.Run, traces []reports.Trace, wanted string) (storedTrial, error) {
	matching, err := matchingTrials(run, wanted)
	if err != nil {
		return storedTrial{}, err
	}
	traceOf := map[string]*reports.Trace{}
	for i, t := range traces {
		traceOf[t.Key()+strconv.Itoa(t.Number)] = &traces[i]
	}
	for i, t := range matching {
		matching[i].trace = traceOf[t.Key()+strconv.Itoa(t.Number)]
	}
	matching = preferring(matching, func(t storedTrial) bool { return t.Status == reports.StatusViolation })
	matching = preferring(matching, func(t storedTrial) bool { return t.trace != nil })
	return slices.MaxFunc(matching, func(a, b storedTrial) int { return explanation.Slower(a.Trial, b.Trial) }), nil
}

// preferring keeps the trials that are better, if there are any.
func preferring(trials []storedTrial, better func(storedTrial) bool) []storedTrial {
	if !slices.ContainsFunc(trials, better) {
		return trials
	}
	return slices.DeleteFunc(trials, func(t storedTrial) bool { return !better(t) })
}

// matchingTrials returns at least one trial that --trial names, or all if it is empty.
func matchingTrials(run *reports.Run, wanted string) (matching []storedTrial, err error) {
	if len(run.Trials) == 0 {
		return nil, fmt.Errorf("%s holds no finished trial", run.Manifests[0].Dir)
	}
	for i := range run.Trials {
		t := storedTrial{Trial: &run.Trials[i], name: run.Trials[i].Name}
		if t.name == "" {
			t.name, _ = sweep.NameOf(run, t.Trial)
		}
		cell, trial, _ := strings.Cut(t.name, "/")
		if slices.Contains([]string{"", t.name, cell, trial, strconv.Itoa(t.Number)}, wanted) {
			matching = append(matching, t)
		}
	}
	if len(matching) == 0 {
		example, _ := sweep.NameOf(run, &run.Trials[0])
		if example == "" {
			example = strconv.Itoa(run.Trials[0].Number)
		}
		return nil, fmt.Errorf("--trial: the run has no trial %.80q: name a trial as in %s", wanted, example)
	}
	return matching, nil
}

func (t storedTrial) text(run *reports.Run) string {
	_, manifest := sweep.NameOf(run, t.Trial)
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n", explanation.Heading(run, t.name, t.Trial))
	if t.Status == reports.StatusViolation {
		fmt.Fprintf(&text, "\n%s%s", explanation.Violation(t.Trial), t.nextSteps(manifest))
		return text.String()
	}
	if t.trace == nil {
		fmt.Fprintf(&text, "\nThis trial has no trace. %s", t.repeat(manifest))
		return text.String()
	}
	// A trace from before trials had names has no packets either, and its captures keep their own times.
	if t.trace.Name == "" {
		fmt.Fprintf(&text, "%s\nAn older release made this trace. %s", explanation.Of(t.trace), t.repeat(manifest))
		return text.String()
	}
	fmt.Fprintf(&text, "Times count from the trial's start, here and in: %s\n\n%s", shell.Line(t.files(manifest)...), explanation.Of(t.trace))
	return text.String()
}

// files lists those that the result folder has of the trial, with times that count from its start.
func (t storedTrial) files(m reports.Manifest) (files []string) {
	for _, pattern := range []string{"traces/%s.json", "pcap/%s.pcap", "qlog/%s", "histories/%s.jsonl"} {
		path := filepath.Join(m.Dir, fmt.Sprintf(pattern, t.name))
		if _, err := os.Stat(path); err == nil && t.name != "" {
			files = append(files, path)
		}
	}
	return files
}

// nextSteps says how to learn more about a violation.
func (t storedTrial) nextSteps(m reports.Manifest) (text string) {
	files := t.files(m)
	if files != nil {
		text = fmt.Sprintf("\nThe same times are in: %s\n", shell.Line(files...))
	}
	if len(t.Faults) > 0 && t.name != "" {
		text += fmt.Sprintf("\nTo find which of its faults it needs:\n\n  %s\n", shell.Line(os.Args[0], "shrink", strings.TrimSuffix(manifestPath(m), "/manifest.json"), "--trial", t.name))
	}
	return text
}

// manifestPath cannot be taken for a flag.
func manifestPath(m reports.Manifest) string {
	path := filepath.Join(m.Dir, "manifest.json")
	if strings.HasPrefix(path, "-") {
		return "./" + path
	}
	return path
}

// repeat gives the commands that run the trial again with a trace, and explain it.
func (t storedTrial) repeat(m reports.Manifest) string {
	what, selection, trial := "it", []string{"--only", t.name}, []string(nil)
	if t.name == "" && m.Shard != nil {
		what, selection = "its shard", []string{"--shard", fmt.Sprintf("%d/%d", m.Shard.Index, m.Shard.Count)}
		trial = []string{"--trial", strconv.Itoa(t.Number)}
	}
	out := unusedPath("traced-" + strings.ReplaceAll(selection[1], "/", "-"))
	text := fmt.Sprintf("To repeat %s with the same seed and a trace, and then explain it:\n\n  %s\n  %s\n", what,
		shell.Line(slices.Concat([]string{os.Args[0], "run", manifestPath(m)}, selection, []string{"--trace", "--out", out})...),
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
