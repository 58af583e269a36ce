package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/metrics"
	"github.com/lossybench/lossybench/orchestrator"
)

// An Endless is the one trial of a draft that was made endless. It stores nothing.
type Endless struct {
	Spec   trial.Spec
	sweep  *Sweep
	server *metrics.Server
}

// OpenEndless claims the metrics address. No node has started if it fails.
func (s *Sweep) OpenEndless(console *trial.Console) (*Endless, error) {
	cell, exporter := s.Cells[0], metrics.New()
	spec, err := cell.Spec(s.seedOf(0))
	if err != nil {
		return nil, err
	}
	name, record := fmt.Sprint("up-", os.Getpid()), cell.Record()
	declare(exporter, cell)
	// The long timeout keeps alerts from taking this for a sweep that has stalled.
	exporter.Begin(name, reports.Manifest{Cells: []reports.Cell{record}, Trials: 1, Timeout: scenario.MaxTimeout, Metrics: s.Metrics}, nil)
	spec.Live = func(snapshot reports.Live) { exporter.Live(name, record, snapshot) }
	spec.Console, spec.Timeout = console, cmp.Or(s.givenTimeout, baseTimeout)
	server, err := exporter.Serve(cmp.Or(s.MetricsAddr, metrics.DefaultAddress))
	if s.MetricsAddr == "" && errors.Is(err, syscall.EADDRINUSE) {
		server, err = exporter.Serve(":0")
	}
	return &Endless{Spec: spec, sweep: s, server: server}, err
}

// MetricsURL is the address to scrape.
func (e *Endless) MetricsURL() string { return e.server.URL() }

// Close frees the metrics address.
func (e *Endless) Close() error { return e.server.Close() }

// Run keeps the nodes up until ctx ends, which is no error, or until they fail.
func (e *Endless) Run(ctx context.Context, logDir string) error {
	cell, runner := e.sweep.Cells[0], e.sweep.NewRunner(logDir)
	runner.Say = e.Spec.Console.Say
	e.Spec.Progress = runner.setupProgress(cell)
	config := runner.config(cell, 0)
	config.LogDir = logDir
	cluster, err := orchestrator.Start(ctx, config, e.Spec)
	var closeErr error
	if err == nil {
		err = errors.New(cluster.Run(ctx, e.Spec).Error)
		closeErr = cluster.Close()
	}
	if pause(ctx, signalGrace); ctx.Err() != nil {
		err = nil
	}
	if violation := e.Spec.Console.Violation(); violation != nil {
		err = errors.Join(err, fmt.Errorf("the checker saw a violation: %w", violation))
	}
	return errors.Join(explainShortage(err), closeErr)
}

// Repeat returns the arguments with which `lossybench run` repeats the faults in one trial of
// the same cell and seed. An error says why run would refuse them.
func (e *Endless) Repeat(files []string, typed []scenario.Setting, workloads []node.Workload) ([]string, error) {
	flags, err := e.flagsToRepeat(typed)
	var draft scenario.Draft
	for _, path := range files {
		err = cmp.Or(err, draft.ReadFile(path))
	}
	args := slices.Clone(files)
	for _, flag := range append(flags, draft.WithoutChaos()...) {
		draft.Flag(flag.Key, flag.Value)
		if flag.Value == "true" || flag.Value == "false" {
			args = append(args, "--"+flag.Key+"="+flag.Value)
		} else {
			args = append(args, "--"+flag.Key, flag.Value)
		}
	}
	if err != nil {
		return args, err
	}
	repeated, err := Prepare(&draft, workloads)
	if err == nil && len(repeated.Cells) > 1 {
		return append(args, "--only", trialName(repeated.Cells[0], 0)), nil
	}
	return append(args, "--trials", "1"), err
}

// flagsToRepeat replaces the faults, and makes the load and the timeout outlast them.
func (e *Endless) flagsToRepeat(typed []scenario.Setting) (flags []scenario.Setting, err error) {
	var schedule []fault.Fault
	var faults []scenario.Setting
	for _, line := range e.Spec.Console.Schedule() {
		parsed, parseErr := fault.Parse(line)
		schedule, err = append(schedule, parsed), cmp.Or(err, parseErr)
		faults = append(faults, scenario.Setting{Key: "fault", Value: line})
	}
	end := fault.End(schedule).Truncate(time.Second) + time.Second
	lengths := e.sweep.Cells[0].LengthsFor(e.Spec.Plan.Processes, end)
	flags = slices.DeleteFunc(slices.Clone(typed), func(flag scenario.Setting) bool {
		param, _, _ := strings.Cut(flag.Value, "=")
		isLength := flag.Key == "set" && slices.ContainsFunc(lengths, func(s scenario.Setting) bool { return s.Key == param })
		return isLength || slices.Contains([]string{"fault", "timeout", "metrics-addr"}, flag.Key)
	})
	for _, length := range lengths {
		flags = append(flags, scenario.Setting{Key: "set", Value: length.Key + "=" + length.Value})
	}
	if e.sweep.givenTimeout > 0 {
		// A load may take as long again to recover.
		flags = append(flags, scenario.Setting{Key: "timeout", Value: (e.sweep.givenTimeout + 2*end).String()})
	}
	return append(flags, faults...), err
}
