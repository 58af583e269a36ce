package bench

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
)

// A Scenario says what to run: every combination of its lists. Its fields are
// flags of `lossybench run`, and a zero field is a flag that is not given.
type Scenario struct {
	// File is a scenario file, or an earlier run's manifest or folder. It can
	// say all that the command line can, and the other fields override it.
	File string

	Workloads []string
	// Nodes is 5 by default.
	Nodes []int
	// Transports are tcp, which is the default, tls, quic, udp and quic-datagram.
	Transports []string
	// Network is the backend: auto, which is the default, kernel, userspace, virtual or sim.
	Network string
	// Link holds the emulated network's settings by the names of their flags,
	// such as "delay": "5ms". A value with commas is an axis.
	Link map[string]string
	// Params holds what --set takes. A value with commas is an axis.
	Params map[string]string
	// Faults is one schedule, with lines such as "500ms crash leader".
	Faults []string
	// Chaos gives each trial random faults for this long. ChaosFaults names their kinds,
	// such as "crash", in place of those that the workload tolerates.
	Chaos       time.Duration
	ChaosFaults []string

	// Expect lists what every trial must meet, such as "p99 < 300ms". A miss is an error
	// of [Run], and fails a [Benchmark].
	Expect []string

	// Trials is the number counted in each cell, 20 by default. Warmup more run first.
	Trials, Warmup int
	// Seed is 1 by default.
	Seed uint64
	// Timeout limits each trial. The default is 30 seconds more than it should take.
	Timeout time.Duration
	// Reuse keeps a cluster for several trials.
	Reuse bool
	// MessageCost is how long each message keeps its receiver busy, and Jobs how
	// many trials run at once. Both are for the virtual backend, and Jobs also for sim.
	MessageCost time.Duration
	Jobs        int
	// Metrics is what --metric takes. [Benchmark] reports these beside its usual figures.
	Metrics []string
	// Out is the result folder. Without one, [Run] leaves nothing on disk.
	Out string
}

func (s Scenario) prepare() (*sweep.Sweep, error) {
	if registered == nil {
		return nil, errors.New("call bench.Init first in main or TestMain: nodes are this program run again")
	}
	var draft scenario.Draft
	if s.File != "" {
		if err := draft.ReadFile(s.File); err != nil {
			return nil, err
		}
	}
	add := func(name string, values ...string) {
		for _, value := range values {
			draft.Flag(name, value)
		}
	}
	addIf := func(given bool, name, value string) {
		if given {
			draft.Flag(name, value)
		}
	}
	add("workload", s.Workloads...)
	add("transport", s.Transports...)
	add("fault", s.Faults...)
	add("chaos-faults", s.ChaosFaults...)
	add("expect", s.Expect...)
	for _, n := range s.Nodes {
		add("nodes", strconv.Itoa(n))
	}
	for _, key := range slices.Sorted(maps.Keys(s.Link)) {
		draft.LinkFlag(key, s.Link[key])
	}
	for _, key := range slices.Sorted(maps.Keys(s.Params)) {
		add("set", key+"="+s.Params[key])
	}
	addIf(s.Network != "", "network", s.Network)
	addIf(s.Chaos != 0, "chaos", s.Chaos.String())
	addIf(s.Trials != 0, "trials", strconv.Itoa(s.Trials))
	addIf(s.Warmup != 0, "warmup", strconv.Itoa(s.Warmup))
	addIf(s.Seed != 0, "seed", strconv.FormatUint(s.Seed, 10))
	addIf(s.Timeout != 0, "timeout", s.Timeout.String())
	addIf(s.MessageCost != 0, "message-cost", s.MessageCost.String())
	addIf(s.Jobs != 0, "jobs", strconv.Itoa(s.Jobs))
	addIf(s.Reuse, "reuse", "true")
	addIf(len(s.Metrics) > 0, "metric", strings.Join(s.Metrics, ","))
	addIf(s.Out != "", "out", s.Out)

	prepared, err := sweep.Prepare(&draft, registered)
	if err == nil && prepared.DryRun {
		return nil, errors.New(s.File + " asks for a dry run, which only the command line does")
	}
	return prepared, err
}
