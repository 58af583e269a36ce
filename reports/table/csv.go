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

	"github.com/lossybench/lossybench/internal/base/linksetting"
	"github.com/lossybench/lossybench/reports"
	"github.com/lossybench/lossybench/reports/internal/summary"
	"github.com/lossybench/lossybench/reports/internal/texttable"
)

// writeCSV writes a row for each trial. Columns are named as in trials.jsonl,
// and what a trial lacks is empty, which pandas and R read as missing.
func writeCSV(w io.Writer, s *summary.Summary) error {
	keys := keysOf(s)
	out := csv.NewWriter(w)
	var row csvRow
	row.fill(&reports.Trial{}, keys)
	if err := out.Write(row.headings()); err != nil {
		return err
	}
	for _, c := range s.Cells {
		for _, t := range c.Trials {
			row.fill(t, keys)
			if err := out.Write(row.values); err != nil {
				return err
			}
		}
	}
	out.Flush()
	return out.Error()
}

// mapKeys holds the keys that occur in each of a trial's maps, in order.
type mapKeys struct {
	params, messages, background, extra []string
	// outages is the most that any trial has.
	outages int
}

func keysOf(s *summary.Summary) mapKeys {
	params, extra := map[string]string{}, map[string]float64{}
	messages, background := map[string]int64{}, map[string]int64{}
	outages := 0
	for _, c := range s.Cells {
		maps.Copy(params, c.Params)
		for _, t := range c.Trials {
			maps.Copy(messages, t.Messages)
			maps.Copy(background, t.Background)
			maps.Copy(extra, t.Extra)
			outages = max(outages, len(t.Outages))
		}
	}
	return mapKeys{slices.Sorted(maps.Keys(params)), slices.Sorted(maps.Keys(messages)),
		slices.Sorted(maps.Keys(background)), slices.Sorted(maps.Keys(extra)), outages}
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
	r.names, r.values = r.names[:0], r.values[:0]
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
	r.time("ideal_ns", t.Ideal)
	r.traffic(t, keys)
	r.time("setup_ns", &t.Setup)
	r.time("elapsed_ns", &t.Elapsed)
	part(r, t.Host, func(h *reports.HostLoad) {
		r.time("mean_lateness_ns", &h.MeanLateness)
		r.time("max_lateness_ns", &h.MaxLateness)
		r.time("cpu_ns", h.CPU)
		r.time("cpu_wait_ns", h.CPUWait)
	})
	r.text("error", t.Error)
	// Later columns go last, so that scripts which count columns keep working.
	r.metric(t, summary.Unpublished)
	r.metric(t, summary.FalseEvictions)
	r.metric(t, summary.TailDelay)
	part(r, t.RoundTrip, func(e *reports.RoundTripEstimate) {
		r.time("rtt_link_ns", &e.Link)
		r.time("rtt_smoothed_ns", &e.Smoothed)
		r.time("rtt_variation_ns", &e.Variation)
		r.add("rtt_settled", strconv.FormatBool(e.Settled))
	})
	r.outages(t, keys.outages)
	r.add("cut_short", strconv.FormatBool(t.CutShort))
	r.linkColumns(t.Link, laterLinkColumns)
	r.time("run_time_ns", t.RunTime)
}

// metric is empty for what never finished, as latency_ns is.
func (r *csvRow) metric(t *reports.Trial, m summary.Metric) {
	value, ok := m.Of(t)
	r.absent = !ok || math.IsInf(value, 0)
	r.real(m.Key(), float64(m.Unit().Stored(value)))
	r.absent = false
}

// outages adds the total, and then each fault's own outage in order of time.
func (r *csvRow) outages(t *reports.Trial, most int) {
	r.metric(t, summary.Outage)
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
func (r *csvRow) link(l reports.Link) (later []linksetting.Setting) {
	fixed := []string{"delay", "loss", "jitter", "jitter-shape", "burst", "duplicate", "reorder",
		"rate", "node-rate", "queue", "mtu", "matrix", "local-rtt", "overrides"}
	all := linksetting.InOrder(fixed...)
	r.text("link", l.Name)
	r.linkColumns(l, all[:len(fixed)])
	return all[len(fixed):]
}

func (r *csvRow) linkColumns(l reports.Link, columns []linksetting.Setting) {
	for _, s := range columns {
		r.text(s.Column, s.Of(linksetting.Record(l)).Cell)
	}
}

func (r *csvRow) outcome(t *reports.Trial) {
	o := &t.Outcome
	r.time("latency_ns", o.Latency)
	r.absent = o.Hops == 0
	r.whole("hops", int64(o.Hops))
	r.absent = false
	r.time("failover_ns", o.Failover)
	r.time("detect_ns", o.Detection)
	part(r, o.Election, func(e *reports.Election) {
		r.whole("leader", int64(e.Leader))
		r.time("reelect_ns", e.Reelection)
		r.time("leaderless_ns", &e.Leaderless)
		r.time("two_leaders_ns", &e.TwoLeaders)
		r.whole("leader_changes", int64(e.LeaderChanges))
	})
	r.metric(t, summary.FalseSuspects)
	r.metric(t, summary.FalseTimeouts)
	part(r, o.Load, func(l *reports.Load) {
		r.whole("published", l.Published)
		r.whole("delivered", l.Delivered)
		r.whole("undelivered", l.Undelivered)
		r.real("throughput", l.Throughput)
		_, sized := summary.ByteThroughput.Of(t)
		r.absent = o.Load == nil || !sized
		r.real("throughput_bytes", l.ByteThroughput)
		r.absent = o.Load == nil
		r.real("achieved_rate", l.AchievedRate)
		r.add("saturated", strconv.FormatBool(l.Saturated))
		r.time("p99_ns", l.P99)
		r.time("p999_ns", l.P999)
		r.time("max_ns", l.MaxLatency)
		r.absent = l.OfferedRate == 0
		r.real("offered_rate", l.OfferedRate)
	})
	part(r, o.Groups, func(g *reports.Groups) {
		r.time("announce_ns", &g.Announce)
		r.time("join_ns", &g.Join)
		r.whole("filtered", g.Filtered)
		r.whole("view_changes", int64(g.ViewChanges))
		r.time("view_change_ns", &g.ViewChange)
		r.time("blocked_ns", &g.Blocked)
	})
	r.metric(t, summary.DeliveryGap)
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
	r.whole("bytes", t.Bytes)
	r.absent = false
	r.whole("packets_sent", t.Packets.Sent)
	r.whole("packets_lost", t.Packets.Lost)
	r.whole("queue_drops", t.Packets.QueueDrops)
	r.whole("host_drops", t.Packets.HostDrops)
	r.whole("fault_drops", t.Packets.FaultDrops)
	r.whole("packets_duplicated", t.Packets.Duplicated)
	r.whole("retransmits", t.Retransmits)
	r.whole("broken_links", t.BrokenLinks)
}
