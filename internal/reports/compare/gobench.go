package compare

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const benchmarkFileLimit = 256 << 20

// groupingKeys are the configuration lines under which results are never pooled.
func groupingKeys() []string { return []string{"pkg", "network", "goos", "goarch", "cpu"} }

// A benchmarkLine is one result of a benchmark.
type benchmarkLine struct {
	name   string
	config map[string]string
	values summary.BenchmarkResult
	// exact holds the units that the line's file declares to be free of chance.
	exact map[string]bool
}

// A benchmark is all the lines of one name in one file.
type benchmark []benchmarkLine

// Files compares two files of Go benchmark output, taking each line as a trial.
func Files(basePath, headPath string, o Options) (*Comparison, error) {
	c := &Comparison{}
	units := benchmarkUnits{}
	baseLines, err := c.readBenchmarks(basePath, units)
	if err != nil {
		return nil, err
	}
	headLines, err := c.readBenchmarks(headPath, units)
	if err != nil {
		return nil, err
	}
	var grouping []string
	for _, key := range groupingKeys() {
		before, after := baseLines[0].config[key], headLines[0].config[key]
		if slices.ContainsFunc(baseLines, func(l benchmarkLine) bool { return l.config[key] != before }) ||
			slices.ContainsFunc(headLines, func(l benchmarkLine) bool { return l.config[key] != after }) {
			grouping = append(grouping, key)
		} else if before != after {
			c.noteDifference(key, cmp.Or(before, "unset"), cmp.Or(after, "unset"))
		}
	}
	labels, base := groupBenchmarks(baseLines, grouping)
	_, head := groupBenchmarks(headLines, grouping)
	for _, label := range labels {
		if head[label] == nil {
			c.Missing = append(c.Missing, label)
			continue
		}
		before, after := base[label][0].config[summary.InputFilesKey], head[label][0].config[summary.InputFilesKey]
		was, is := base[label], head[label]
		c.pairs = append(c.pairs, pair{summary.Latency, was.results(units), func(m summary.Metric) (Finding, bool) {
			f, measured := ofBenchmarks(label, m, was, is)
			if c.byDefault && m == summary.Latency && len(was.sample(summary.Mean)) == 0 {
				f.means = meansOf(was.steady().sample(m), is.steady().sample(m))
			}
			for _, name := range changedDigests(before, after) {
				f.inputChanged(fileChanged(name))
			}
			return f, measured
		}})
		delete(head, label)
	}
	c.Added = slices.Sorted(maps.Keys(head))
	o.Metric = units.asNames(o.Metric)
	if err := c.find(o, units.metrics(), func(m summary.Metric) error {
		return fmt.Errorf("no benchmark in these files reports %s", m.BenchmarkUnit())
	}); err != nil {
		return nil, err
	}
	return c, nil
}

// changedDigests names the files that two lists of NAME#DIGEST both have, with different digests.
func changedDigests(before, after string) (names []string) {
	others := strings.Split(after, ", ")
	for file := range strings.SplitSeq(before, ", ") {
		end := strings.LastIndexByte(file, '#')
		if end >= 0 && slices.ContainsFunc(others, func(other string) bool { return strings.HasPrefix(other, file[:end+1]) && other != file }) {
			names = append(names, file[:end])
		}
	}
	return names
}

func (c *Comparison) readBenchmarks(path string, units benchmarkUnits) ([]benchmarkLine, error) {
	text, err := textfile.Read(path, benchmarkFileLimit)
	if err != nil {
		return nil, err
	}
	var lines []benchmarkLine
	exact := map[string]bool{"B/op": true, "allocs/op": true}
	// The reader would pass over a result that was indented when it was pasted.
	text = regexp.MustCompile(`(?m)^[ \t]+(Benchmark\S*\s+\d)`).ReplaceAllString(text, "$1")
	reader := benchfmt.NewReader(strings.NewReader(text), path)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			c.Notes = append(c.Notes, "a line is left out: "+record.Error())
		case *benchfmt.UnitMetadata:
			if record.Key == "better" {
				units[record.OrigUnit] = reports.Direction(record.Value)
			}
			if record.Key == "assume" {
				exact[record.OrigUnit] = record.Value == "exact"
			}
		case *benchfmt.Result:
			line := benchmarkLine{name: record.Name.String(), config: map[string]string{}, values: summary.BenchmarkResult{}, exact: exact}
			for _, key := range append(groupingKeys(), summary.InputFilesKey) {
				line.config[key] = strings.TrimSpace(record.GetConfig(key))
			}
			for _, v := range record.Values {
				if v.OrigUnit != "" {
					v.Unit, v.Value = v.OrigUnit, v.OrigValue
				}
				line.values.Add(v.Value, v.Unit)
				units.add(v.Unit)
			}
			lines = append(lines, line)
		}
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no Go benchmark results: give the output of go test -bench, or a result folder", path)
	}
	return append(lines, failedRuns(text, lines)...), nil
}

// failedRuns makes a line for each run that go test reported as failed, which
// leaves no result of its own. A benchmark whose runs all failed is just missing.
func failedRuns(text string, results []benchmarkLine) []benchmarkLine {
	reported := map[string]int{}
	for line := range strings.Lines(text) {
		if _, name, ok := strings.Cut(line, "--- FAIL: Benchmark"); ok {
			reported[strings.TrimSpace(name)]++
		}
	}
	var failed []benchmarkLine
	for _, result := range results {
		// A failure is reported with the name's -GOMAXPROCS, or without it, or both.
		stem := strings.TrimSuffix(strings.TrimRight(result.name, "0123456789"), "-")
		if !strings.HasPrefix(result.name, stem+"-") {
			stem = result.name
		}
		result.values = map[string]float64{summary.FailedUnit: 1}
		for range max(reported[result.name], reported[stem]) {
			failed = append(failed, result)
		}
		delete(reported, result.name)
		delete(reported, stem)
	}
	return failed
}

func groupBenchmarks(lines []benchmarkLine, grouping []string) (labels []string, byLabel map[string]benchmark) {
	byLabel = map[string]benchmark{}
	for _, line := range lines {
		label := line.name
		for _, key := range grouping {
			label += " " + key + "=" + line.config[key]
		}
		if byLabel[label] == nil {
			labels = append(labels, label)
		}
		byLabel[label] = append(byLabel[label], line)
	}
	return labels, byLabel
}

func (b benchmark) sample(m summary.Metric) summary.Sample {
	var sample summary.Sample
	for _, line := range b {
		if value, ok := line.values.Of(m); ok {
			sample = append(sample, value)
		}
	}
	return sample
}

// count counts the lines on which a unit is above zero.
func (b benchmark) count(unit string) (n int) {
	for _, line := range b {
		if line.values[unit] > 0 {
			n++
		}
	}
	return n
}

// errorCount counts the failed lines that are no timeouts. A timeout has a time, of +Inf.
func (b benchmark) errorCount() (n int) {
	for _, line := range b {
		_, hasLatency := line.values.Of(summary.Latency)
		_, hasRunTime := line.values.Of(summary.RunTime)
		if !hasLatency && !hasRunTime && line.values[summary.FailedUnit] > 0 {
			n++
		}
	}
	return n
}

// hostBoundShare reads both the unit of report and that of bench.Benchmark.
func (b benchmark) hostBoundShare() (share float64) {
	for _, line := range b {
		share += line.values[summary.HostBoundUnit] + line.values[summary.HostBoundUnit+"/op"]
	}
	return share / float64(len(b))
}

// results lists the benchmark's figures that have a direction.
func (b benchmark) results(units benchmarkUnits) []summary.Metric {
	results := slices.DeleteFunc(units.all(), func(m summary.Metric) bool { return !m.IsResult() || len(b.sample(m)) == 0 })
	return orRunTime(results, len(b.sample(summary.RunTime)) > 0)
}

// steady leaves out the lines that were host-bound.
func (b benchmark) steady() benchmark {
	return slices.DeleteFunc(slices.Clone(b), func(line benchmarkLine) bool {
		return benchmark{line}.hostBoundShare() > toleratedBusyShare
	})
}

func (b benchmark) isExact(m summary.Metric) bool {
	sample := b.sample(m)
	return b[0].exact[m.BenchmarkUnit()] && len(sample) == len(b) && len(b) >= summary.MinTrials && sample.Identical()
}

func (b benchmark) side(name string, m summary.Metric) Side {
	sample := b.sample(m)
	return Side{Name: name, Value: sample.Median(), Trials: len(b), Failed: b.count(summary.FailedUnit),
		sample: sample, errors: b.errorCount(), busy: b.hostBoundShare()}
}

func ofBenchmarks(label string, m summary.Metric, base, head benchmark) (f Finding, measured bool) {
	f = Finding{Label: label, Metric: m.String(), Base: base.side(baseName, m), Other: head.side(headName, m), described: m}
	if base.isExact(m) && head.isExact(m) {
		f.judge(exactContrast(quotient(f.Other.Value, f.Base.Value)))
	} else {
		f.judge(rankContrast{f.Base.sample.Sorted(), f.Other.sample.Sorted()}.orNil())
		f.means = f.meansForGate()
	}
	f.caveat(f.Base.busy > 0, f.Other.busy > 0, hadHostBound)
	f.caveat(f.Base.Failed > 0, f.Other.Failed > 0, "had failed trials")
	return f, len(f.Base.sample)+len(f.Other.sample) > 0
}
