package metrics

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// A collector reads an exporter, with its running trials if live.
type collector struct {
	*Exporter
	live bool
}

// Describe sends nothing, since which metrics there are depends on the trials.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ofRun := sink{out: out, names: []string{"run"}, descs: map[*family]*prometheus.Desc{}}
	ofCell := sink{out: out, names: []string{"run", "workload", "nodes", "transport", "network", "cell"}, descs: map[*family]*prometheus.Desc{}}
	for name, r := range c.copyRuns() {
		ofRun.values = []string{name}
		r.collect(ofRun)
		for _, cell := range r.cells {
			ofCell.values = []string{name, cell.Workload, strconv.Itoa(cell.Nodes), cell.Transport, cell.Network, cell.label}
			cell.collect(ofCell, c.live)
		}
	}
}

// copyRuns holds the lock only to copy, so that a scrape never holds up a trial.
func (e *Exporter) copyRuns() map[string]run {
	e.mu.Lock()
	defer e.mu.Unlock()
	runs := make(map[string]run, len(e.runs))
	for name, original := range e.runs {
		r := *original
		r.cells = make(map[string]*cell, len(original.cells))
		for key, c := range original.cells {
			r.cells[key] = new(*c)
			r.cells[key].recorded, r.cells[key].reached = maps.Clone(c.recorded), maps.Clone(c.reached)
		}
		runs[name] = r
	}
	return runs
}

func (r *run) collect(to sink) {
	for _, s := range []state{stateRunning, stateFinished, stateInterrupted, stateFailed} {
		to.gauge(series{&runState, string(s)}, float64(oneIf(s == r.state)))
	}
	to.gauge(series{&lastTrial, ""}, float64(max(r.started.UnixMilli(), r.lastTrial.UnixMilli()))/1000)
	to.gauge(series{&trialTimeout, ""}, r.timeout.Seconds())
}

func (c *cell) collect(to sink, live bool) {
	resent := c.retransmits
	if live {
		for s, n := range c.reached {
			c.recorded[s] = max(c.recorded[s], n)
		}
		resent += orZero(c.running).Retransmits
	}
	for s, n := range c.recorded {
		to.send(s, prometheus.CounterValue, float64(n))
	}
	to.gauge(series{&planned, ""}, float64(max(c.planned, len(c.trials)))) // A search plans no number.
	to.gauge(series{&retransmits, ""}, float64(resent))
	if rates := c.rates(); rates != nil {
		to.gauge(series{&loadRate, "published"}, rates.published)
		to.gauge(series{&loadRate, "delivered"}, rates.delivered)
	}
	to.histogram(&electionLatency, &c.election)
	to.histogram(&publishLatency, &c.delivery)
	for s, value := range c.estimates() {
		to.gauge(s, value)
	}
}

// A sink sends metrics that share some labels.
type sink struct {
	out           chan<- prometheus.Metric
	names, values []string
	descs         map[*family]*prometheus.Desc
}

func (k sink) gauge(s series, value float64) { k.send(s, prometheus.GaugeValue, value) }

func (k sink) send(s series, kind prometheus.ValueType, value float64) {
	k.out <- prometheus.MustNewConstMetric(k.desc(s.family), kind, value, k.labels(s)...)
}

func (k sink) histogram(f *family, h *histogram) {
	total, buckets := h.cumulative()
	k.out <- prometheus.MustNewConstHistogram(k.desc(f), total, h.seconds, buckets, k.labels(series{family: f})...)
}

func (k sink) desc(f *family) *prometheus.Desc {
	if k.descs[f] == nil {
		names := slices.Clone(k.names)
		if f.label != "" {
			names = append(names, f.label)
		}
		k.descs[f] = prometheus.NewDesc("lossybench_"+f.name, f.help, names, nil)
	}
	return k.descs[f]
}

func (k sink) labels(s series) []string {
	values := slices.Clone(k.values)
	if s.label != "" {
		values = append(values, s.value)
	}
	for i, value := range values {
		values[i] = strings.ToValidUTF8(value, "?") // client_golang refuses anything else
	}
	return values
}
