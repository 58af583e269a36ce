package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/table"
)

// MaxTimeout is the longest limit on a trial.
const MaxTimeout = 1000 * time.Hour

// A Scenario is a resolved draft. Its fields are those of [Keys].
type Scenario struct {
	Name           string
	Cells          []Cell
	Trials, Warmup int
	Seed           uint64
	// Conditions are those under expect.
	Conditions []summary.Condition
	// Search is nil unless a search chooses the cells and their trials.
	Search *reports.Search
	// Only names the one trial to run, if it is set.
	Only string
	// Replay is nil unless that trial gets other faults than its own.
	Replay []fault.Fault
	// Timeout is zero if none was given.
	Timeout                                         time.Duration
	Reuse, KeepAwake, Trace, Pcap, Qlog, CPUProfile bool
	// Record is all of the above as a scenario file, with the files that it names.
	Record json.RawMessage
	// Remarks say how files were read, and warn of settings that have no effect.
	Remarks []string

	Out            string
	Resume, DryRun bool
	Shard          Shard
	// Jobs is zero if none was given.
	Jobs          int
	Table         table.Options
	MetricsAddr   string
	MetricsLinger time.Duration
}

// Resolve checks every value and expands the axes.
func (d *Draft) Resolve(workloads []node.Workload) (*Scenario, error) {
	workloads, err := d.withPrograms(workloads)
	r := d.newResolver(workloads)
	if err := cmp.Or(d.err, err, r.explainStray()); err != nil {
		return nil, err
	}
	s, err := d.readSingles()
	if err != nil {
		return nil, err
	}
	r.resumed = resumedFolder(s)
	r.keptDefaults = r.derivedDefaultsToKeep()
	if err := r.checkSpellings(); err != nil {
		return nil, err
	}
	if s.Cells, err = r.expand(); err != nil {
		return nil, err
	}
	d.orderAsSearched(s.Cells)
	if s.Conditions, err = d.readConditions(s.Cells); err != nil {
		return nil, err
	}
	if s.Replay, err = d.readReplay(); err != nil {
		return nil, err
	}
	if err := s.checkWhole(); err != nil {
		return nil, err
	}
	if err := r.checkIdleSettings(s); err != nil {
		return nil, err
	}
	if d.endless {
		s.Cells = r.keepLiveCell(s.Cells)
	}
	s.Remarks = r.remarks
	s.Record, err = json.Marshal(r.record(s.Cells))
	return s, err
}

func (d *Draft) readSingles() (*Scenario, error) {
	s := &Scenario{Shard: Shard{Count: 1}}
	if out := d.get("out"); out != nil {
		s.Out = out[0].path()
	}
	return s, cmp.Or(
		single(d, "name", &s.Name, anyText),
		single(d, "trials", &s.Trials, atLeast(1)),
		single(d, "only", &s.Only, anyText),
		single(d, "warmup", &s.Warmup, atLeast(0)),
		single(d, "seed", &s.Seed, parseSeed),
		single(d, "timeout", &s.Timeout, parseTimeout),
		single(d, "reuse", &s.Reuse, units.ParseSwitch),
		single(d, "keep-awake", &s.KeepAwake, units.ParseSwitch),
		single(d, "trace", &s.Trace, units.ParseSwitch),
		single(d, "pcap", &s.Pcap, units.ParseSwitch),
		single(d, "qlog", &s.Qlog, units.ParseSwitch),
		single(d, "cpuprofile", &s.CPUProfile, units.ParseSwitch),
		single(d, "resume", &s.Resume, units.ParseSwitch),
		single(d, "dry-run", &s.DryRun, units.ParseSwitch),
		single(d, "jobs", &s.Jobs, atLeast(1)),
		single(d, "shard", &s.Shard, parseShard),
		single(d, "format", &s.Table.Format, oneOf("format", table.Formats())),
		single(d, "metric", &s.Table.Metric, anyText),
		single(d, "metrics-addr", &s.MetricsAddr, anyText),
		single(d, "metrics-linger", &s.MetricsLinger, units.ParseDuration),
	)
}

func single[T any](d *Draft, key string, into *T, parse func(string) (T, error)) (err error) {
	for _, v := range d.get(key) {
		if *into, err = parse(v.text); err != nil {
			return v.wrap(err)
		}
	}
	return nil
}

func atLeast(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > maxTrials {
			return 0, fmt.Errorf("%.60q is not a whole number from %d to %d", text, least, maxTrials)
		}
		return n, nil
	}
}

func oneOf(thing string, known []string) func(string) (string, error) {
	return func(text string) (string, error) {
		if name := strings.ToLower(text); slices.Contains(known, name) {
			return name, nil
		}
		return "", suggest.Unknown(thing, text, known)
	}
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a whole number from 0 to 2^64-1", text)
	}
	return seed, nil
}

func parseTimeout(text string) (time.Duration, error) {
	timeout, err := units.ParseDuration(text)
	if err == nil && (timeout == 0 || timeout > MaxTimeout) {
		err = fmt.Errorf("%q must be above zero and at most 1000h", text)
	}
	return timeout, err
}

// checkWhole refuses settings that would do nothing, or too much.
func (s *Scenario) checkWhole() error {
	some := func(is func(Cell) bool) bool { return slices.ContainsFunc(s.Cells, is) }
	switch total := len(s.Cells) * (s.Trials + s.Warmup); {
	case total > maxTrials:
		return fmt.Errorf("%d cells make %d trials, more than the limit of %d", len(s.Cells), total, maxTrials)
	case s.Resume && s.Out == "":
		return errors.New("--resume needs --out, the folder of the sweep to finish")
	case s.Qlog && !some(func(c Cell) bool { return c.Transport.OverQUIC() && c.Backend.HasPackets() }):
		return errors.New("--qlog logs QUIC connections, and this run has none: add --transport quic")
	case s.Pcap && !some(func(c Cell) bool { return c.Backend.HasPackets() }):
		return errors.New("--pcap captures packets, and --network sim has none")
	}
	return nil
}
