package table

import (
	"encoding/csv"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

// writeCSV writes a row for each trial. Columns are named as in trials.jsonl,
// and what a trial lacks is empty, which pandas and R read as missing.
func writeCSV(w io.Writer, s *summary.Summary) error {
	keys := keysOf(s)
	var trials []*reports.Trial
	for _, c := range s.Cells {
		trials = append(trials, c.Trials...)
	}
	var row csvRow
	return writeRows(w, &row, &reports.Trial{}, trials, func(t *reports.Trial) { row.fill(t, keys) })
}

// writeRows takes the headings from the row of an empty item.
func writeRows[T any](w io.Writer, row *csvRow, empty T, items []T, fill func(T)) error {
	out := csv.NewWriter(w)
	fill(empty)
	_ = out.Write(row.headings()) // Error reports it, here and below.
	for _, item := range items {
		row.names, row.values = row.names[:0], row.values[:0]
		fill(item)
		_ = out.Write(row.values)
	}
	out.Flush()
	return out.Error()
}

// mapKeys holds the keys that occur in each of a trial's maps, in order.
type mapKeys struct {
	params, messages, background, extra []string
	// outages is the most that any trial has.
	outages int
	builtIn []summary.Metric
	// flows are the goodputs of the cell that has the most.
	flows []summary.Metric
	// chaos says that some trial drew its faults.
	chaos bool
}

func keysOf(s *summary.Summary) mapKeys {
	params, extra := map[string]string{}, map[string]float64{}
	messages, background := map[string]int64{}, map[string]int64{}
	outages, chaos := 0, false
	var flows []summary.Metric
	for _, c := range s.Cells {
		flows = withNew(flows, c.FlowMetrics())
		maps.Copy(params, c.Params)
		chaos = chaos || c.HasFault(reports.ChaosWord)
		for _, t := range c.Trials {
			maps.Copy(messages, t.Messages)
			maps.Copy(background, t.Background)
			maps.Copy(extra, t.Extra)
			outages = max(outages, len(t.Outages))
		}
	}
	return mapKeys{slices.Sorted(maps.Keys(params)), slices.Sorted(maps.Keys(messages)),
		slices.Sorted(maps.Keys(background)), slices.Sorted(maps.Keys(extra)), outages, summary.BuiltIn(), flows, chaos}
}

// A csvRow gathers each column's name with its value, so that the two cannot drift apart.
type csvRow struct {
	names, values []string
	// absent empties the values of a part that the trial lacks.
	absent bool
}

func (r *csvRow) add(name, value string) {
	if r.absent {
		value = ""
	}
	r.names, r.values = append(r.names, name), append(r.values, value)
}

func (r *csvRow) text(name, value string) { r.add(name, texttable.CSVText(value)) }

func (r *csvRow) headings() []string {
	for i, name := range r.names {
		r.names[i] = summary.OneLine(name)
	}
	return r.names
}

func (r *csvRow) whole(name string, value int64) { r.add(name, strconv.FormatInt(value, 10)) }

func (r *csvRow) real(name string, value float64) {
	r.add(name, strconv.FormatFloat(value, 'f', -1, 64))
}

func (r *csvRow) time(name string, value *time.Duration) {
	if value == nil {
		r.add(name, "")
	} else {
		r.whole(name, int64(*value))
	}
}

// part adds the columns of a part that may be nil.
func part[T any](r *csvRow, p *T, add func(*T)) {
	if r.absent = p == nil; r.absent {
		p = new(T)
	}
	add(p)
	r.absent = false
}

func (r *csvRow) fill(t *reports.Trial, keys mapKeys) {
	r.cell(t.Cell)
	r.whole("trial", int64(t.Number))
	r.add("seed", strconv.FormatUint(t.Seed, 10))
	laterLinkColumns := r.link(t.Link)
	r.text("fault_schedule", strings.Join(t.Schedule, "; "))
	for _, key := range keys.params {
		r.text("param_"+key, t.Params[key])
	}
	r.text("status", string(t.Status))
	part(r, t.HostBound, func(bound *bool) { r.add("host_bound", strconv.FormatBool(*bound)) })
	r.outcome(t)
	for _, key := range keys.extra {
		value, ok := t.Extra[key]
		r.absent = !ok
		r.real("extra_"+key, value)
	}
	r.absent = false
	r.figures(t, "ideal_ns")
	r.traffic(t, keys)
	r.time("setup_ns", &t.Setup)
	r.figures(t, "elapsed_ns", "mean_lateness_ns", "max_lateness_ns", "cpu_ns", "cpu_wait_ns")
	r.text("error", t.Error)
	r.figures(t, "unpublished", "false_evictions", "tail_delay_ns")
	part(r, t.RoundTrip, func(e *reports.RoundTripEstimate) {
		r.time("rtt_link_ns", &e.Link)
		r.time("rtt_smoothed_ns", &e.Smoothed)
		r.time("rtt_variation_ns", &e.Variation)
		r.add("rtt_settled", strconv.FormatBool(e.Settled))
	})
	r.outages(t, keys.outages)
	r.add("cut_short", strconv.FormatBool(t.CutShort))
	r.linkColumns(t.Link, laterLinkColumns)
	r.figures(t, "run_time_ns")
	// The columns above keep their places, for scripts that count them. Any other figure follows.
	for _, m := range slices.Concat(keys.builtIn, keys.flows) {
		if !slices.Contains(r.names, m.Key()) {
			r.figure(t, m)
		}
	}
	r.text("unmet", strings.Join(t.Unmet, "; "))
	if keys.chaos {
		r.text("drawn_faults", strings.Join(t.Drawn, "; "))
	}
}

func (r *csvRow) figures(t *reports.Trial, keys ...string) {
	for _, key := range keys {
		r.figure(t, summary.Keyed(key))
	}
}

// wait is a time that a trial may not see the end of. pandas and R would skip an
// empty value, and so give too low a median.
func (r *csvRow) wait(t *reports.Trial, m summary.Metric) {
	value, _ := m.Of(t)
	if math.IsInf(value, 1) {
		r.add(m.Key(), "Inf")
	} else {
		r.figure(t, m)
	}
}

// figure is empty if the trial lacks it.
func (r *csvRow) figure(t *reports.Trial, m summary.Metric) {
	value, ok := m.Stored(t)
	r.absent = !ok
	r.real(m.Key(), value)
	r.absent = false
}

// outages adds the total, and then each fault's own outage in order of time.
func (r *csvRow) outages(t *reports.Trial, most int) {
	r.wait(t, summary.Outage)
	for i := range most {
		var outage *reports.Outage
		if i < len(t.Outages) {
			outage = &t.Outages[i]
		}
		prefix := "outage_" + strconv.Itoa(i+1)
		part(r, outage, func(o *reports.Outage) {
			r.text(prefix+"_action", o.Action)
			r.time(prefix+"_ns", &o.Length)
			r.add(prefix+"_unrecovered", strconv.FormatBool(o.Unrecovered))
		})
	}
}

func (r *csvRow) cell(c reports.Cell) {
	r.text("workload", c.Workload)
	r.whole("nodes", int64(c.Nodes))
	r.text("transport", c.Transport)
	r.text("network", c.Network)
}

// link adds the columns whose places are fixed, and returns the rest.
func (r *csvRow) link(l link.Record) (later []link.Declaration) {
	fixed := []string{"delay", "loss", "jitter", "jitter-shape", "burst", "duplicate", "reorder",
		"rate", "node-rate", "queue", "mtu", "matrix", "local-rtt", "overrides"}
	all := link.InOrder(fixed...)
	r.text("link", l.Name)
	r.linkColumns(l, all[:len(fixed)])
	return all[len(fixed):]
}

func (r *csvRow) linkColumns(l link.Record, columns []link.Declaration) {
	for _, s := range columns {
		r.text(s.Column, s.Of(l).Cell)
	}
}

func (r *csvRow) outcome(t *reports.Trial) {
	r.wait(t, summary.Latency)
	r.figures(t, "hops")
	r.wait(t, summary.Failover)
	r.figures(t, "detect_ns")
	part(r, t.Election, func(e *reports.Election) { r.whole("leader", int64(e.Leader)) })
	r.figures(t, "reelect_ns", "leaderless_ns", "two_leaders_ns", "leader_changes", "false_suspicions", "false_timeouts",
		"published", "delivered", "undelivered", "throughput", "throughput_bytes", "achieved_rate")
	part(r, t.Load, func(l *reports.Load) {
		r.add("saturated", strconv.FormatBool(l.Saturated))
		r.time("p99_ns", l.P99)
		r.time("p999_ns", l.P999)
		r.time("max_ns", l.MaxLatency)
	})
	r.figures(t, "offered_rate", "announce_ns", "join_ns", "filtered", "view_changes", "view_change_ns", "blocked_ns", "delivery_gap_ns")
}

func (r *csvRow) traffic(t *reports.Trial, keys mapKeys) {
	r.absent = !t.CountsMessages()
	r.whole("messages", t.TotalMessages())
	for _, key := range keys.messages {
		r.whole("messages_"+key, t.Messages[key])
	}
	for _, key := range keys.background {
		r.whole("background_"+key, t.Background[key])
	}
	r.figures(t, "bytes", "packets_sent", "packets_lost", "queue_drops", "host_drops", "fault_drops", "packets_duplicated", "retransmits", "broken_links")
}
