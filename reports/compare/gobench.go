package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/summary"
)

const benchmarkFileLimit = 256 << 20

// groupingKeys are the configuration lines under which results are never pooled.
func groupingKeys() []string { return []string{"pkg", "network", "goos", "goarch", "cpu"} }

// A benchmarkLine is one result of a benchmark.
type benchmarkLine struct {
	name   string
	config map[string]string
	values summary.BenchmarkResult
}

// A benchmark is all the lines of one name in one file.
type benchmark []benchmarkLine

// Files compares two files of Go benchmark output, taking each line as a trial.
func Files(basePath, headPath string, o Options) (*Comparison, error) {
	c := &Comparison{}
	own := ownUnits{}
	baseLines, err := c.readBenchmarks(basePath, own)
	if err != nil {
		return nil, err
	}
	headLines, err := c.readBenchmarks(headPath, own)
	if err != nil {
		return nil, err
	}
	chosen, err := summary.Select(o.Metric, own.metrics())
	if err != nil {
		return nil, err
	}
	c.Metric = chosen.String()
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
		for _, m := range chosen {
			f, measured := ofBenchmarks(label, m, base[label], head[label])
			for _, name := range changedDigests(before, after) {
				f.inputChanged(fileChanged(name))
			}
			c.add(f, measured)
		}
		delete(head, label)
	}
	c.Added = slices.Sorted(maps.Keys(head))
	if err := c.checkMeasured(chosen, func(m summary.Metric) error {
		return fmt.Errorf("no benchmark in these files reports %s", m.BenchmarkUnit())
	}); err != nil {
		return nil, err
	}
	return c, nil
}

// ownUnits holds each unit that some files use, with the direction that they give it, if any.
type ownUnits map[string]reports.Direction

// metrics describes the units that are no built-in metric's.
func (u ownUnits) metrics() []reports.Metric {
	var all []reports.Metric
	for _, unit := range slices.Sorted(maps.Keys(u)) {
		if m, ok := summary.OfBenchmarkUnit(unit); ok {
			m.Better = u[unit]
			all = append(all, m)
		}
	}
	return all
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

func (c *Comparison) readBenchmarks(path string, own ownUnits) ([]benchmarkLine, error) {
	text, err := textfile.Read(path, benchmarkFileLimit)
	if err != nil {
		return nil, err
	}
	var lines []benchmarkLine
	reader := benchfmt.NewReader(strings.NewReader(text), path)
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			c.Notes = append(c.Notes, "a line is left out: "+record.Error())
		case *benchfmt.UnitMetadata:
			if record.Key == "better" {
				own[record.OrigUnit] = reports.Direction(record.Value)
			}
		case *benchfmt.Result:
			line := benchmarkLine{name: record.Name.String(), config: map[string]string{}, values: map[string]float64{}}
			for _, key := range append(groupingKeys(), summary.InputFilesKey) {
				line.config[key] = strings.TrimSpace(record.GetConfig(key))
			}
			for _, v := range record.Values {
				if v.OrigUnit != "" {
					v.Unit, v.Value = v.OrigUnit, v.OrigValue
				}
				line.values.Add(v.Value, v.Unit)
				if _, known := own[v.Unit]; !known {
					own[v.Unit] = ""
				}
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
	slices.Sort(sample)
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

// errorCount counts the failed lines without a latency. A timeout has one, of +Inf.
func (b benchmark) errorCount() (n int) {
	for _, line := range b {
		if _, timed := line.values.Of(summary.Latency); !timed && line.values[summary.FailedUnit] > 0 {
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

func ofBenchmarks(label string, m summary.Metric, base, head benchmark) (f Finding, measured bool) {
	ranks := rankContrast{base.sample(m), head.sample(m)}
	f = Finding{
		Label:  label,
		Metric: m.String(),
		Base:   Side{Name: baseName, Value: ranks.base.Median(), Trials: len(base), Failed: base.count(summary.FailedUnit)},
		Other:  Side{Name: headName, Value: ranks.other.Median(), Trials: len(head), Failed: head.count(summary.FailedUnit)},

		described:  m,
		negative:   hasNegative(ranks.base, ranks.other),
		moreErrors: head.errorCount() > base.errorCount(),
		baseBusy:   base.hostBoundShare(),
		otherBusy:  head.hostBoundShare(),
	}
	f.judge(ranks.orNil())
	f.caveat(f.baseBusy > 0, f.otherBusy > 0, hadHostBound)
	f.caveat(f.Base.Failed > 0, f.Other.Failed > 0, "had failed trials")
	f.newlyFailing = f.Other.Failed > 0 && f.Base.Failed == 0
	return f, len(ranks.base)+len(ranks.other) > 0
}
