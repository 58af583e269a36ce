//go:build monitoring

package monitoring

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
)

type dashboard struct {
	UID        string
	Templating struct {
		List []struct {
			Name, Type, Query, AllValue, Regex string
			Sort                               int
		}
	}
	Panels []struct {
		Title, Type string
		Targets     []struct {
			Expr, LegendFormat string
			Range              bool
		}
	}
}

// A coverage knows, of every query of every panel, whether it has returned data.
type coverage struct {
	dashboards []dashboard
	answered   map[string]bool
	// compared counts, by panel title, the values that were held against the report's.
	compared map[string]int
}

func newCoverage(t *testing.T) *coverage {
	c := &coverage{answered: map[string]bool{}, compared: map[string]int{}}
	paths, _ := filepath.Glob("grafana/dashboards/*.json")
	for _, path := range paths {
		var d dashboard
		if err := json.Unmarshal(readFile(t, path), &d); err != nil {
			t.Fatal(err)
		}
		c.dashboards = append(c.dashboards, d)
	}
	return c
}

// checkPanels runs every query for the run in dir.
func (c *coverage) checkPanels(t *testing.T, p prometheus, dir string) {
	t.Helper()
	var report struct{ Cells []cell }
	if err := json.Unmarshal(output(t, exec.Command(binary, "report", dir, "--format", "json")), &report); err != nil {
		t.Fatal(err)
	}
	for _, d := range c.dashboards {
		variables := d.variables(t, p, filepath.Base(dir))
		for _, panel := range d.Panels {
			for i, target := range panel.Targets {
				run := p.query
				if target.Range {
					run = p.history
				}
				name := fmt.Sprintf("%s, %q, query %d", d.UID, panel.Title, i)
				samples := run(t, variables.Replace(target.Expr))
				if panel.Title == "Median latency over QUIC's" && len(samples) != pairedWithQUIC(report.Cells) {
					t.Errorf("%s has %d bars for %s, want %d", name, len(samples), filepath.Base(dir), pairedWithQUIC(report.Cells))
				}
				c.answered[name] = c.answered[name] || len(samples) > 0
				for _, sample := range samples {
					for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
						if sample.Metric[model.LabelName(label[1])] == "" {
							t.Errorf("%s: the legend names a label that %v lacks", name, sample)
						}
					}
					want, known := expected(panel.Title, sample.Metric, report.Cells)
					if !known {
						want = float64(sample.Value) // which NaN still fails
					}
					if !(math.Abs(float64(sample.Value)-want) <= 1e-6*want) {
						t.Errorf("%s shows %v, and the report of %s has %v", name, sample, filepath.Base(dir), want)
					}
					c.compared[panel.Title]++
				}
			}
		}
	}
}

func (c *coverage) checkComplete(t *testing.T, source string) {
	t.Helper()
	for name, answered := range c.answered {
		if !answered {
			t.Errorf("%s returns no data %s", name, source)
		}
	}
	values := 0
	for title := range reported {
		if values += c.compared[title]; c.compared[title] == 0 {
			t.Errorf("no panel %q was compared with the report %s", title, source)
		}
	}
	t.Logf("%s: %d queries of %d dashboards; %d values compared with the report", source, len(c.answered), len(c.dashboards), values)
}

// variables does as Grafana does: it asks for each variable's values, and picks
// All where it can.
func (d dashboard) variables(t *testing.T, p prometheus, run string) *strings.Replacer {
	t.Helper()
	picked := []string{"$__range", "1800s"}
	for _, v := range d.Templating.List {
		if v.Type != "query" {
			continue
		}
		values := offered(t, p, strings.NewReplacer(picked...).Replace(v.Query), v.Regex)
		// A live run is the newest. A Sort of 0 keeps Prometheus's order.
		if v.Name == "run" && !strings.HasSuffix(run, "-stored") && (v.Sort != 0 || slices.Index(values, run) != 0) {
			t.Errorf("%s does not open on %s: it offers %q, with sort %d", d.UID, run, values, v.Sort)
		}
		switch {
		case len(values) == 0 || v.Name == "run" && !slices.Contains(values, run):
			t.Fatalf("%s: the variable %s offers %q", d.UID, v.Name, values)
		case v.Name == "run":
			picked = append(picked, "$run", run)
		case v.AllValue != "":
			picked = append(picked, "$"+v.Name, v.AllValue)
		default:
			picked = append(picked, "$"+v.Name, values[0])
		}
	}
	return strings.NewReplacer(picked...)
}

// offered returns the values of a variable's query, in Prometheus's order.
func offered(t *testing.T, p prometheus, query, pattern string) (values []string) {
	t.Helper()
	if parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(query); parts != nil {
		return ask[[]string](t, p, "label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}})
	}
	for _, sample := range p.query(t, strings.TrimPrefix(query, "query_result")) {
		values = append(values, regexp.MustCompile(strings.Trim(pattern, "/")).FindStringSubmatch(sample.Metric.String())[1])
	}
	return values
}

// A cell is one of lossybench report --format json.
type cell struct {
	Workload, Transport                      string
	Nodes                                    int
	Trials, Failed, Undelivered, Retransmits float64
	Packets                                  struct{ Sent, Lost float64 }
	Messages, Throughput                     estimate
	Latency                                  estimate `json:"latency_ns"`
	Mean                                     estimate `json:"mean_ns"`
	P99                                      estimate `json:"p99_ns"`
	Max                                      estimate `json:"max_ns"`
	Ideal                                    estimate `json:"ideal_ns"`
	Failover                                 estimate `json:"failover_ns"`
	Metrics                                  map[string]estimate
	Params                                   map[string]string
}

type estimate struct{ Value float64 }

// reported gives, by a panel's title, what it should show for a cell. Quic is
// the same cell over QUIC.
var reported = map[string]func(c, quic cell) float64{
	"Trials":                               func(c, _ cell) float64 { return c.Trials },
	"Trials by status":                     func(c, _ cell) float64 { return c.Trials },
	"Failed trials":                        func(c, _ cell) float64 { return c.Failed },
	"Undelivered":                          func(c, _ cell) float64 { return c.Undelivered },
	"Packets sent":                         func(c, _ cell) float64 { return c.Packets.Sent },
	"Median latency":                       func(c, _ cell) float64 { return c.Latency.Value / 1e9 },
	"Mean latency":                         func(c, _ cell) float64 { return c.Mean.Value / 1e9 },
	"Slowest trial":                        func(c, _ cell) float64 { return c.Max.Value / 1e9 },
	"99th percentile of latency":           func(c, _ cell) float64 { return c.P99.Value / 1e9 },
	"Failover":                             func(c, _ cell) float64 { return c.Failover.Value / 1e9 },
	"Outage":                               func(c, _ cell) float64 { return c.Metrics["outage_ns"].Value / 1e9 },
	"Messages in a trial":                  func(c, _ cell) float64 { return c.Messages.Value },
	"Throughput":                           func(c, _ cell) float64 { return c.Throughput.Value },
	"Latency over the ideal":               func(c, _ cell) float64 { return c.Latency.Value / c.Ideal.Value },
	"Median latency over QUIC's":           func(c, quic cell) float64 { return c.Latency.Value / quic.Latency.Value },
	"Measured loss":                        func(c, _ cell) float64 { return c.Packets.Lost / c.Packets.Sent },
	"Packets in a trial":                   func(c, _ cell) float64 { return c.Packets.Sent / c.Trials },
	"Retransmissions for each packet sent": func(c, _ cell) float64 { return c.Retransmits / c.Packets.Sent },
}

// pairedWithQUIC counts the cells of other transports, in a run that has QUIC.
func pairedWithQUIC(cells []cell) int {
	others := slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return c.Transport == "quic" })
	if len(others) == len(cells) {
		return 0
	}
	return len(others)
}

// expected adds up the cells that a series stands for: one, or all if it names none.
func expected(title string, labels model.Metric, cells []cell) (sum float64, known bool) {
	of := reported[title]
	if of == nil || labels["status"] != "" && labels["status"] != "ok" {
		return 0, of != nil
	}
	for _, c := range cells {
		named := fmt.Sprintln(labels["workload"], labels["nodes"], labels["transport"])
		if labels["workload"] != "" && named != fmt.Sprintln(c.Workload, c.Nodes, c.Transport) {
			continue
		}
		if _, control, swept := strings.Cut(string(labels["cell"]), "tcp-congestion="); swept && control != c.Params["tcp-congestion"] {
			continue
		}
		quic := slices.IndexFunc(cells, func(q cell) bool { return q.Workload == c.Workload && q.Nodes == c.Nodes && q.Transport == "quic" })
		sum += of(c, cells[max(quic, 0)])
	}
	return sum, true
}
