package table

import (
	"encoding/json"
	"io"
	"math"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

type jsonReport struct {
	Format   int        `json:"format"`
	Axes     []string   `json:"axes"`
	Cells    []jsonCell `json:"cells"`
	Growth   []jsonFit  `json:"growth"`
	Warnings []string   `json:"warnings"`
	// Metrics describes each key of the cells' metrics.
	Metrics map[string]reports.Metric `json:"metrics"`
}

type jsonCell struct {
	reports.Cell
	Trials      int             `json:"trials"`
	OK          int             `json:"ok"`
	Failed      int             `json:"failed"`
	Timeouts    int             `json:"timeouts"`
	Violations  int             `json:"violations"`
	Errors      int             `json:"errors"`
	HostBound   int             `json:"host_bound"`
	HostUnknown int             `json:"host_unknown"`
	Saturated   int             `json:"saturated"`
	Evicting    int             `json:"evicting"`
	Unpublished int64           `json:"unpublished"`
	Undelivered int64           `json:"undelivered"`
	Packets     reports.Packets `json:"packets"`
	Retransmits int64           `json:"retransmits"`
	CutShort    int             `json:"cut_short"`
	Unmet       int             `json:"unmet"`

	Latency    *jsonEstimate `json:"latency_ns,omitempty"`
	Mean       *jsonEstimate `json:"mean_ns,omitempty"`
	P99        *jsonEstimate `json:"p99_ns,omitempty"`
	Max        *jsonEstimate `json:"max_ns,omitempty"`
	Ideal      *jsonEstimate `json:"ideal_ns,omitempty"`
	Failover   *jsonEstimate `json:"failover_ns,omitempty"`
	Throughput *jsonEstimate `json:"throughput,omitempty"`
	Messages   *jsonEstimate `json:"messages,omitempty"`

	// Metrics holds every metric that the cell has, including those above.
	Metrics map[string]*jsonEstimate `json:"metrics"`
	Outages []jsonOutage             `json:"outages,omitempty"`
}

type jsonOutage struct {
	Fault       string        `json:"fault"`
	Outage      *jsonEstimate `json:"outage_ns"`
	Unrecovered int           `json:"unrecovered"`
}

type jsonEstimate struct {
	Value    summary.Number   `json:"value"`
	Interval []summary.Number `json:"interval,omitempty"`
	Exact    bool             `json:"exact,omitempty"`
	Worst    *summary.Number  `json:"worst,omitempty"`
	Trials   int              `json:"trials"`
	Needed   int              `json:"trials_needed,omitempty"`
}

type jsonFit struct {
	Series    string    `json:"series"`
	Metric    string    `json:"metric"`
	Exponent  float64   `json:"exponent"`
	Interval  []float64 `json:"interval,omitempty"`
	Exact     bool      `json:"exact,omitempty"`
	HostBound bool      `json:"host_bound"`
}

func writeJSON(w io.Writer, run *reports.Run, s *summary.Summary, chosen summary.Selection) error {
	report := jsonReport{Format: reports.Format, Axes: append([]string{}, s.Axes...),
		Cells: []jsonCell{}, Growth: []jsonFit{}, Warnings: append([]string{}, run.Warnings...), Metrics: map[string]reports.Metric{}}
	for _, c := range s.Cells {
		report.Cells = append(report.Cells, newJSONCell(c, chosen))
	}
	for _, m := range measured(s, chosen) {
		report.Metrics[m.Key()] = m.Public()
	}
	for _, m := range texttable.GrowthMetrics(chosen) {
		for _, fit := range s.Growth(m) {
			report.Growth = append(report.Growth, newJSONFit(fit))
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

func newJSONFit(fit summary.Fit) jsonFit {
	out := jsonFit{Series: fit.Label, Metric: fit.Metric.String(), Exponent: fit.Exponent, Exact: fit.Exact, HostBound: fit.HostBound}
	if !math.IsNaN(fit.Low) {
		out.Interval = []float64{fit.Low, fit.High}
	}
	return out
}

// newJSONEstimate is nil for an unknown value.
func newJSONEstimate(c *summary.Cell, m summary.Metric) *jsonEstimate {
	e := c.Estimate(m)
	if !e.Known() {
		return nil
	}
	out := &jsonEstimate{Value: m.Unit().Stored(e.Value), Exact: e.Exact, Trials: e.Trials, Needed: e.Needed}
	if m.IsOwn() {
		out.Worst = new(m.Unit().Stored(c.Sample(m).Worst(m.Better())))
	}
	if e.HasInterval() {
		out.Interval = []summary.Number{m.Unit().Stored(e.Low), m.Unit().Stored(e.High)}
	}
	return out
}

func newJSONCell(c *summary.Cell, chosen summary.Selection) jsonCell {
	metrics := map[string]*jsonEstimate{}
	for _, m := range withNew(c.Metrics(), chosen) {
		if e := newJSONEstimate(c, m); e != nil {
			metrics[m.Key()] = e
		}
	}
	estimate := func(m summary.Metric) *jsonEstimate { return metrics[m.Key()] }
	cell := jsonCell{
		Cell: c.Cell, Trials: len(c.Trials), OK: c.OK, Failed: c.Failed(),
		Timeouts: c.Timeouts, Violations: c.Violations, Errors: c.Errors,
		HostBound: c.HostBound, HostUnknown: c.HostUnknown, Saturated: c.Saturated,
		Evicting: c.Evicting, CutShort: c.CutShort, Unmet: c.Unmet, Undelivered: c.Undelivered, Packets: c.Packets(), Metrics: metrics,
		Latency: estimate(summary.Latency), Mean: estimate(summary.Mean), P99: estimate(summary.P99),
		Ideal: estimate(summary.Ideal), Failover: estimate(summary.Failover),
		Throughput: estimate(summary.Throughput), Messages: estimate(summary.Messages),
	}
	for _, t := range c.Trials {
		cell.Retransmits += t.Retransmits
		if unpublished, ok := summary.Unpublished.Of(t); ok {
			cell.Unpublished += int64(unpublished)
		}
	}
	for _, outage := range c.Outages() {
		cell.Outages = append(cell.Outages, jsonOutage{outage.Metric.Name(), newJSONEstimate(c, outage.Metric), outage.Unrecovered})
	}
	if slowest := c.MaxLatency(); slowest >= 0 {
		cell.Max = &jsonEstimate{Value: summary.Seconds.Stored(slowest), Trials: c.OK + c.Timeouts}
	}
	return cell
}
