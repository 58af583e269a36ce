package link

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
)

// A Shape is a distribution of jitter.
type Shape string

// The shapes of jitter.
const (
	Uniform Shape = "uniform"
	Normal  Shape = "normal"
	Pareto  Shape = "pareto"
)

// An AQM is a way to manage a queue.
type AQM string

// The ways to manage a queue. The empty one is FIFO too.
const (
	FIFO    AQM = "fifo"
	CoDel   AQM = "codel"
	FQCoDel AQM = "fq_codel"
)

// A Model is what one directed link does to each wire packet. The zero value does nothing.
// Shares run from 0 to 1.
type Model struct {
	Delay       time.Duration `json:"delay_ns"`
	Loss        float64       `json:"loss"`
	Jitter      time.Duration `json:"jitter_ns,omitempty"`
	JitterShape Shape         `json:"jitter_shape,omitempty"`
	// Burst is the mean length of a run of losses; 0 makes losses independent.
	Burst     float64 `json:"burst,omitempty"`
	Duplicate float64 `json:"duplicate,omitempty"`
	Reorder   float64 `json:"reorder,omitempty"`
	// Rate is in bits a second; 0 is unlimited.
	Rate int64 `json:"rate_bps,omitempty"`
	// RateTrace names the file of capacities that replaces Rate.
	RateTrace string `json:"rate_trace,omitempty"`
	// Queue bounds the bytes that wait for Rate or RateTrace; 0 picks a size for the link.
	Queue int `json:"queue_bytes,omitempty"`
	AQM   AQM `json:"aqm,omitempty"`
	// ECN has the AQM mark a packet that allows it, in place of dropping it.
	ECN bool `json:"ecn,omitempty"`
	// CrossTraffic is the mean rate of other packets that enter the queue, in bits a second.
	CrossTraffic int64 `json:"cross_traffic_bps,omitempty"`
}

// Worse takes each field from the model that is worse in it: the higher value,
// but the lower Rate that is a limit.
func (m Model) Worse(other Model) Model {
	if other.Jitter > m.Jitter {
		m.Jitter, m.JitterShape = other.Jitter, other.JitterShape
	}
	m.Delay = max(m.Delay, other.Delay)
	m.Loss = max(m.Loss, other.Loss)
	m.Burst = max(m.Burst, other.Burst)
	m.Duplicate = max(m.Duplicate, other.Duplicate)
	m.Reorder = max(m.Reorder, other.Reorder)
	m.Queue = max(m.Queue, other.Queue)
	m.Rate = slower(m.Rate, other.Rate)
	m.AQM = cmp.Or(m.AQM, other.AQM)
	m.ECN = m.ECN || other.ECN
	m.CrossTraffic = max(m.CrossTraffic, other.CrossTraffic)
	return m
}

// Shared holds the settings that have one value for all links. A zero is no limit, or the default.
type Shared struct {
	// NodeRate limits all that a node sends, and NodeRateIn all that it receives, in bits a second.
	NodeRate   int64 `json:"node_rate_bps,omitempty"`
	NodeRateIn int64 `json:"node_rate_in_bps,omitempty"`
	MTU        int   `json:"mtu,omitempty"`
	// LocalRTT is the round trip within a region that the matrix leaves blank.
	LocalRTT time.Duration `json:"local_rtt_ns,omitempty"`
	// Reroute is how long a graph's routes take to adapt to a fault.
	Reroute time.Duration `json:"reroute_ns,omitempty"`
}

// A Record describes a network in result files.
type Record struct {
	// Name is set for a scenario's named network.
	Name string `json:"name,omitempty"`
	Model
	Shared
	Matrix    string `json:"matrix,omitempty"`
	Overrides string `json:"overrides,omitempty"`
	// Graph is a preset, a file or the text of a scenario's edges.
	Graph string `json:"graph,omitempty"`
}

// declarations is in the order of the flags. The axes of a sweep have that
// order too, so changing it would stop a stored sweep from resuming.
func declarations() []Declaration {
	return []Declaration{
		{Name: "delay", Column: "delay_ns", Scope: PerLink, alwaysShown: true,
			Help:  "one-way delay of each link, such as 5ms",
			field: fieldOf(func(r *Record) *time.Duration { return &r.Delay }, ParseDelay, duration)},
		{Name: "jitter", Column: "jitter_ns", Scope: PerLink, Random: true,
			Help:  "spread of the delay, such as 1ms; packets keep their order",
			field: fieldOf(func(r *Record) *time.Duration { return &r.Jitter }, ParseDelay, duration)},
		{Name: "jitter-shape", Column: "jitter_shape", Scope: PerLink,
			Help:  "distribution of the jitter: uniform (the default), normal or pareto",
			field: fieldOf(func(r *Record) *Shape { return &r.JitterShape }, parseShape, word)},
		{Name: "loss", Column: "loss", Scope: PerLink, Random: true, alwaysShown: true,
			Help:  "share of IP packets lost, such as 0.5%",
			field: fieldOf(func(r *Record) *float64 { return &r.Loss }, units.ParseShare, share)},
		{Name: "burst", Column: "burst", Scope: PerLink,
			Help:  "mean length of a run of losses, in packets (default: independent losses)",
			field: fieldOf(func(r *Record) *float64 { return &r.Burst }, parseBurst, plain)},
		{Name: "duplicate", Column: "duplicate", Scope: PerLink, Random: true,
			Help:  "share of packets delivered twice",
			field: fieldOf(func(r *Record) *float64 { return &r.Duplicate }, units.ParseShare, share)},
		{Name: "reorder", Column: "reorder", Scope: PerLink, Random: true,
			Help:  "share of packets held back so that later ones overtake them",
			field: fieldOf(func(r *Record) *float64 { return &r.Reorder }, units.ParseShare, share)},
		{Name: "rate", Column: "rate_bps", Scope: PerLink,
			Help:  "capacity of each link in each direction, such as 100mbit",
			field: fieldOf(func(r *Record) *int64 { return &r.Rate }, parseRate, bitRate)},
		{Name: "rate-trace", Column: "rate_trace", Scope: PerLink,
			Help:  "file that sets the capacity of each link over time, as Mahimahi does or in lines of seconds and Mbit/s, used instead of --rate",
			field: fieldOf(func(r *Record) *string { return &r.RateTrace }, parseTraceName, word)},
		{Name: "queue", Column: "queue_bytes", Scope: PerLink,
			Help:  "bytes that may wait for a rate limit, such as 64KiB (default: one round trip's worth)",
			field: fieldOf(func(r *Record) *int { return &r.Queue }, sizeUpTo(maxQueue), size("B"))},
		{Name: "node-rate", Column: "node_rate_bps", Scope: WholeNetwork,
			Help:  "capacity of all that a node sends, such as 1gbit",
			field: fieldOf(func(r *Record) *int64 { return &r.NodeRate }, parseRate, bitRate)},
		{Name: "node-rate-in", Column: "node_rate_in_bps", Scope: WholeNetwork,
			Help:  "capacity of all that a node receives, such as 1gbit",
			field: fieldOf(func(r *Record) *int64 { return &r.NodeRateIn }, parseRate, bitRate)},
		{Name: "mtu", Column: "mtu", Scope: WholeNetwork,
			Help:  "largest IP packet, in bytes (default 1500)",
			field: fieldOf(func(r *Record) *int { return &r.MTU }, sizeUpTo(maxMTU), size(""))},
		{Name: "local-rtt", Column: "local_rtt_ns", Scope: WholeNetwork,
			Help:  "round trip within a region that the matrix leaves blank (default 1ms)",
			field: fieldOf(func(r *Record) *time.Duration { return &r.LocalRTT }, parseLocalRTT, duration)},
		{Name: "matrix", Column: "matrix", Scope: Described,
			Help:  "name of the table of round-trip times that replaces the delay",
			field: fieldOf(func(r *Record) *string { return &r.Matrix }, nil, word)},
		{Name: "overrides", Column: "overrides", Scope: Described,
			Help:  "the scenario's settings of single links, as text",
			field: fieldOf(func(r *Record) *string { return &r.Overrides }, nil, word)},
		{Name: "aqm", Column: "aqm", Scope: PerLink,
			Help:  "how the queue of a rate limit is managed: fifo (the default), codel or fq_codel",
			field: fieldOf(func(r *Record) *AQM { return &r.AQM }, parseAQM, discipline)},
		{Name: "ecn", Column: "ecn", Scope: PerLink,
			Help:  "true lets codel and fq_codel mark packets instead of dropping them, which needs the kernel backend",
			field: fieldOf(func(r *Record) *bool { return &r.ECN }, units.ParseSwitch, onOrOff)},
		{Name: "cross-traffic", Column: "cross_traffic_bps", Scope: PerLink, Random: true,
			Help:  "mean rate of random background packets that share the queue of a rate limit, such as 4mbit",
			field: fieldOf(func(r *Record) *int64 { return &r.CrossTraffic }, parseCrossTraffic, bitRate)},
		{Name: "reroute", Column: "reroute_ns", Scope: WholeNetwork,
			Help:  "time in which the routes of a graph adapt to a fault (default 200ms)",
			field: fieldOf(func(r *Record) *time.Duration { return &r.Reroute }, parseReroute, rerouteTime)},
		{Name: "graph", Column: "graph", Scope: Described,
			Help:  "the routers and edges that join the nodes: a preset, a file, or the scenario's own as text",
			field: fieldOf(func(r *Record) *string { return &r.Graph }, nil, word)},
	}
}

var declared = sync.OnceValue(declarations)

// Declarations lists the settings in the order of the flags.
func Declarations() []Declaration { return slices.Clone(declared()) }

// Find looks up a setting that users can give.
func Find(name string) (Declaration, bool) {
	for _, s := range declared() {
		if s.Name == name && s.Scope != Described {
			return s, true
		}
	}
	return Declaration{}, false
}

// InOrder lists the named settings first, and then the others. With it an output
// keeps its own order, and still gains each new setting.
func InOrder(first ...string) []Declaration {
	rank := func(s Declaration) int {
		if i := slices.Index(first, s.Name); i >= 0 {
			return i
		}
		return len(first)
	}
	return slices.SortedStableFunc(slices.Values(Declarations()), func(a, b Declaration) int { return rank(a) - rank(b) })
}

// A Scope is what a setting applies to.
type Scope int

// The scopes of settings.
const (
	// PerLink settings may differ between links.
	PerLink Scope = iota
	// WholeNetwork settings have one value for all links.
	WholeNetwork
	// Described settings are text in results that stands for a file or a section.
	Described
)

// A Declaration is one thing that can be chosen about the network. Its flag, its key in
// scenarios and faults, its column and its label all follow from it.
type Declaration struct {
	// Name is the flag and the key, and Column is the field in result files and the CSV.
	Name, Column string
	Scope        Scope
	Help         string
	// Random says that a link with this setting draws random numbers.
	Random bool

	alwaysShown bool
	field       field
}

type field struct {
	set  func(*Record, string) error
	show func(*Record) Value
}

func fieldOf[T any](of func(*Record) *T, parse func(string) (T, error), show func(T) Value) field {
	return field{
		set: func(r *Record, text string) (err error) {
			*of(r), err = parse(text)
			return err
		},
		show: func(r *Record) Value { return show(*of(r)) },
	}
}

// With returns a record with the setting changed to what a user wrote.
func (s Declaration) With(r Record, text string) (Record, error) {
	err := s.field.set(&r, text)
	return r, err
}

// Of reads the setting from a record.
func (s Declaration) Of(r Record) Value {
	if s.Name == "delay" && r.Matrix != "" {
		return Value{Text: "matrix", Unset: true} // A zero would be plotted as a link without delay.
	}
	v := s.field.show(&r)
	if s.alwaysShown && v.Unset && r.Graph != "" && r.Graph != DumbbellName {
		return Value{Text: "graph", Unset: true} // The edges have their own.
	}
	v.Unset = v.Unset && !s.alwaysShown
	return v
}
