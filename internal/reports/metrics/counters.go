package metrics

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
)

// A family is a metric, less the prefix of its name. Label is its one label
// beyond those of the cell, if it has one.
type family struct{ name, help, label string }

// A series is one value of a family's own label.
type series struct {
	*family
	value string
}

var (
	trialsTotal      = family{"trials_total", "Recorded trials, by status.", "status"}
	hostBoundTotal   = family{"host_bound_trials_total", "Trials whose latency the host set, not the network.", ""}
	saturatedTotal   = family{"saturated_trials_total", "Trials whose backlog grew.", ""}
	unmetTotal       = family{"unmet_trials_total", "Trials that missed a condition under expect.", "condition"}
	messagesTotal    = family{"messages_total", "Protocol messages sent, without set-up and warm-up.", "type"}
	backgroundTotal  = family{"background_messages_total", "Messages that never stop, such as heartbeats.", "type"}
	bytesTotal       = family{"message_bytes_total", "Payload of the protocol messages, without framing.", ""}
	sentTotal        = family{"packets_sent_total", "IP packets of at most one MTU that nodes gave to the fabric.", ""}
	droppedTotal     = family{"packets_dropped_total", "Packets taken by the loss model, a full queue, a fault or the host.", "fate"}
	duplicatedTotal  = family{"packets_duplicated_total", "Packets that the link model doubled.", ""}
	brokenTotal      = family{"broken_links_total", "Times that a node saw a link go down.", ""}
	leadersTotal     = family{"leader_changes_total", "Changes of leader after the first.", ""}
	viewsTotal       = family{"view_changes_total", "Views installed after set-up.", ""}
	publishedTotal   = family{"published_total", "Publications in trials that ended ok.", ""}
	deliveredTotal   = family{"delivered_total", "Deliveries in trials that ended ok, once for each subscriber.", ""}
	missingTotal     = family{"undelivered_total", "Deliveries that were due and never came.", ""}
	unpublishedTotal = family{"unpublished_total", "Messages that fell due while their publisher was dead or rejoining.", ""}
	evictionsTotal   = family{"false_evictions_total", "Times that a group evicted a healthy, reachable member.", ""}
)

// counts holds the counters of one cell.
type counts map[series]int64

func (c counts) addTraffic(t reports.Traffic) {
	for kind, n := range t.Messages {
		c[series{&messagesTotal, kind}] += n
	}
	for kind, n := range t.Background {
		c[series{&backgroundTotal, kind}] += n
	}
	c[series{&bytesTotal, ""}] += t.Bytes
	c[series{&sentTotal, ""}] += t.Packets.Sent
	c[series{&droppedTotal, "lost"}] += t.Packets.Lost
	c[series{&droppedTotal, "queue"}] += t.Packets.QueueDrops
	c[series{&droppedTotal, "fault"}] += t.Packets.FaultDrops
	c[series{&droppedTotal, "host"}] += t.Packets.HostDrops
	c[series{&duplicatedTotal, ""}] += t.Packets.Duplicated
	c[series{&brokenTotal, ""}] += t.BrokenLinks
}

// addResult touches every counter, so that an empty result starts them at zero.
func (c counts) addResult(r reports.Result) {
	c.addTraffic(r.Traffic)
	for _, status := range []reports.Status{reports.StatusOK, reports.StatusTimeout, reports.StatusViolation, reports.StatusError} {
		c[series{&trialsTotal, string(status)}] += oneIf(r.Status == status)
	}
	load := orZero(r.Load)
	c[series{&hostBoundTotal, ""}] += oneIf(orZero(r.HostBound))
	c[series{&saturatedTotal, ""}] += oneIf(load.Saturated)
	c[series{&publishedTotal, ""}] += load.Published
	c[series{&deliveredTotal, ""}] += load.Delivered
	c[series{&missingTotal, ""}] += load.Undelivered
	c[series{&unpublishedTotal, ""}] += load.Unpublished
	c[series{&evictionsTotal, ""}] += int64(orZero(orZero(r.Groups).FalseEvictions))
	c[series{&leadersTotal, ""}] += int64(orZero(r.Election).LeaderChanges)
	c[series{&viewsTotal, ""}] += int64(orZero(r.Groups).ViewChanges)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

var bucketBounds = [...]time.Duration{
	100 * time.Microsecond, 200 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2 * time.Millisecond, 5 * time.Millisecond,
	10 * time.Millisecond, 20 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 200 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2 * time.Second, 5 * time.Second,
	10 * time.Second, 20 * time.Second, 50 * time.Second,
}

// A histogram takes many equal samples at once, which client_golang's cannot.
type histogram struct {
	buckets [len(bucketBounds) + 1]uint64
	seconds float64
}

func (h *histogram) add(latency time.Duration, samples int64) {
	bucket, _ := slices.BinarySearch(bucketBounds[:], latency)
	h.buckets[bucket] += uint64(samples)
	h.seconds += latency.Seconds() * float64(samples)
}

func (h *histogram) cumulative() (total uint64, byBound map[float64]uint64) {
	byBound = make(map[float64]uint64, len(bucketBounds))
	for i, bound := range bucketBounds {
		total += h.buckets[i]
		byBound[bound.Seconds()] = total
	}
	return total + h.buckets[len(bucketBounds)], byBound
}
