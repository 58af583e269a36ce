package scenario

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/network/link"
)

// A Form is how many values a key takes, and what several of them mean.
type Form int

// The forms of keys.
const (
	// Single takes one value.
	Single Form = iota
	// Switch is on or off.
	Switch
	// Axis takes a list, and makes cells for each value.
	Axis
	// List takes a list that is one value.
	List
	// Repeated is given once for each value, since its values hold commas.
	Repeated
)

// A Key is both a flag of `lossybench run` and a key of scenario files.
type Key struct {
	Name string
	Form Form
	// Placeholder stands for the value in help.
	Placeholder, Help string
	// Default is the value when none is given, if that can be written down.
	Default string
}

// spellsOutRanges is false for nodes, whose ranges a manifest keeps as they were written.
func (k Key) spellsOutRanges() bool { return k.Form == Axis && k.Name != "nodes" }

// Keys lists every key, in the order of the help.
func Keys() []Key { return append(recordedKeys(), invocationKeys()...) }

// recordedKeys say what is measured, so the manifest holds them.
func recordedKeys() []Key {
	return slices.Concat([]Key{
		{"workload", Axis, "NAMES", "workloads to run; 'lossybench list' shows them", ""},
		{"nodes", Axis, "COUNTS", "numbers of nodes, such as 15,30,60 or 5..60:5 (5 to 60 in steps of 5)", "5"},
		{"transport", Axis, "NAMES", "tcp, tls, quic, udp or quic-datagram", "tcp"},
		{"network", Axis, "BACKEND", "auto, kernel, userspace, virtual or sim", "auto"},
	}, NetworkKeys(), []Key{
		{messageCostKey, Axis, "TIME", "with --network virtual, how long each message keeps its receiver busy (default: no time)", ""},
		{syncTimeKey, Axis, "TIME", "with --network virtual, how long a program's sync to disk takes (default: no time)", ""},
		{"set", Repeated, "KEY=VALUES", "a parameter of a workload or transport (repeatable)", ""},
		{"fault", Repeated, "FAULT", "'AT ACTION TARGET', such as '500ms crash leader' (repeatable)", ""},
		{chaosKey, Single, "TIME", "give each trial its own random faults for this long, such as 10s, and then repair everything", ""},
		{chaosFaultsKey, List, "ACTIONS", "the kinds of fault that --chaos draws, such as crash,partition (default: those that the workload tolerates)", ""},
		{"expect", List, "CONDITION", "what every trial must meet, such as 'p99 < 300ms'; a miss gives exit status 1 (repeatable)", ""},
		{"trials", Single, "N", "number of trials for each cell (a cell is one combination of settings)", "20"},
		{"only", Single, "NAME", "run only the trial of this name, such as 0-ring-5-tcp/trial-3, with the seed that it has in the whole sweep", ""},
		{replayKey, Repeated, "FAULT", "with --only, a fault in place of the trial's own, as 'lossybench shrink' prints it (repeatable)", ""},
		{"warmup", Single, "N", "number of extra trials that run first in each cell and are not counted", "0"},
		{"seed", Single, "N", "random seed for topologies, initiators, packet loss and faults", "1"},
		{"timeout", Single, "TIME", "time limit for one trial (default 30s, and longer for long trials and slow links)", ""},
		{"reuse", Switch, "", "use the same processes for several trials; this is faster, but congestion state carries over", ""},
		{"keep-awake", Switch, "", "keep every core from going idle, so that delays are more exact; this uses all spare CPU time", ""},
		{"trace", Switch, "", "record every message and dropped packet, for 'lossybench explain', space-time diagrams and Perfetto", ""},
		{"pcap", Switch, "", "capture each trial's packets in the result folder", ""},
		{"qlog", Switch, "", "keep QUIC's event logs in the result folder", ""},
		{"cpuprofile", Switch, "", "keep CPU profiles of the orchestrator and every node in the result folder", ""},
		{"name", Single, "TEXT", "title of the results", ""},
	})
}

// invocationKeys may differ between the shards and resumptions of one sweep.
func invocationKeys() []Key {
	return []Key{
		{"out", Single, "DIR", "result folder (default: a new one under results/)", ""},
		{"resume", Switch, "", "finish the sweep in --out, or extend it to more --trials", ""},
		{"shard", Single, "I/N", "split the sweep into N parts and run only part I, counting from 0", ""},
		{"jobs", Single, "N", "how many virtual or sim trials run at once (default: one for each core, or fewer if memory is short)", ""},
		{"dry-run", Switch, "", "print the cells and a time estimate, and run nothing", ""},
		{"format", Single, "FORMAT", "table, markdown, latex, csv, csv-cells, json, benchfmt or junit", "table"},
		{"metric", Single, "NAMES", "metrics to show, such as p50,p95,p99; 'lossybench list metrics' lists them all", ""},
		{"metrics-addr", Single, "HOST:PORT", "serve Prometheus metrics at this address during the run", ""},
		{"metrics-linger", Single, "TIME", "how long to keep serving metrics after the run, for a last scrape", "5s"},
	}
}

// NetworkKeys lists the keys that describe the emulated network.
func NetworkKeys() []Key {
	var keys []Key
	for _, key := range link.Keys() {
		placeholder := "VALUE"
		if key.Name == traceKey {
			placeholder = "FILE"
		}
		keys = append(keys, Key{Name: key.Name, Form: Axis, Placeholder: placeholder, Help: key.Help})
	}
	return append(keys,
		Key{graphKey, Axis, "dumbbell|FILE", "routers and edges that join the nodes, from GraphML, GML, DOT or an edge list (default: a full mesh)", ""},
		Key{matrixKey, Axis, "azure|FILE", "table of round-trip times between regions, used instead of --delay", ""},
		Key{oneWayKey, Switch, "", "read the matrix file as one-way delays, not as round trips", ""},
		Key{"regions", List, "NAMES", "regions of the matrix to place the nodes in, round-robin (default all)", ""})
}

// KeysNamed lists some of [Keys].
func KeysNamed(names ...string) []Key {
	return slices.DeleteFunc(Keys(), func(k Key) bool { return !slices.Contains(names, k.Name) })
}

func findKey(keys []Key, name string) (Key, bool) {
	i := slices.IndexFunc(keys, func(k Key) bool { return k.Name == name })
	if i < 0 {
		return Key{}, false
	}
	return keys[i], true
}

func unknownKey(name string, known []string) error {
	return cmp.Or(link.ExplainNetem(name), suggest.Unknown("key", name, known))
}

func keyNames(keys []Key) []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	return names
}
