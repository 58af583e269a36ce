// Package bare holds the workloads that measure a transport with no protocol
// on top: set-up, round trip and throughput. Node 1 is one end of every link.
package bare

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/base/era"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/meter"
	"github.com/lossybench/lossybench/internal/node"
)

const hub node.ID = 1

// The topics that nodes observe.
const (
	// topicDone says that a spoke has finished, with what it measured.
	topicDone = "done"
	// topicWrong describes a message that is not the one expected.
	topicWrong = "wrong"
)

// Workloads returns connect, echo and stream.
func Workloads() []node.Workload {
	return []node.Workload{connectWorkload(), echoWorkload(), streamWorkload()}
}

// spokes lists every node but the hub.
func spokes(setup node.Setup) []node.ID {
	var ids []node.ID
	for id := hub + 1; int(id) <= setup.Nodes; id++ {
		ids = append(ids, id)
	}
	return ids
}

// star links the hub to each spoke, and has the spokes begin.
func star(setup node.Setup) (node.Plan, error) {
	if setup.Nodes < 2 {
		return node.Plan{}, fmt.Errorf("it takes at least 2 nodes to measure a link, not %d", setup.Nodes)
	}
	plan := node.Plan{Initiators: spokes(setup), Finite: true}
	for _, id := range plan.Initiators {
		plan.Links = append(plan.Links, node.Link{A: hub, B: id})
	}
	return plan, nil
}

func bytesBetween(low, high int) func(string) (string, error) {
	return func(value string) (string, error) {
		size, err := units.ParseBytes(value)
		if err == nil && (size < low || size > high) {
			err = fmt.Errorf("%q is not from %d to %d bytes", value, low, high)
		}
		return strconv.Itoa(size), err
	}
}

const (
	serialSize = 8
	// frameBytes is about what a transport adds to each message, and packetHeaderBytes
	// what is added to a message that travels alone.
	frameBytes, packetHeaderBytes = 8, 60
)

func sizeParam(byDefault string) node.Param {
	return node.Param{Name: "size", Help: "bytes in a message", Default: byDefault, Parse: bytesBetween(serialSize, 1<<20)}
}

// A payload is a message's number, and then bytes that both ends know.
type payload []byte

func newPayload(setup node.Setup) payload {
	p := make(payload, setup.Params.Int("size"))
	for i := range p {
		// A prime period shows a piece that has moved by the size of a buffer.
		p[i] = byte(i % 251)
	}
	return p
}

// numbered is valid until the next call.
func (p payload) numbered(serial int) []byte {
	binary.BigEndian.PutUint64(p, uint64(serial))
	return p
}

// expect says whether data is the message of that number, and tells the checker if not.
func (p payload) expect(env node.Env, serial int, data []byte) bool {
	switch {
	case bytes.Equal(p.numbered(serial), data):
		return true
	case len(data) == len(p) && bytes.Equal(p[serialSize:], data[serialSize:]):
		env.Observe(topicWrong, fmt.Appendf(nil, "message %d where %d was expected", binary.BigEndian.Uint64(data), serial))
	default:
		env.Observe(topicWrong, fmt.Appendf(nil, "%d damaged bytes where message %d was expected", len(data), serial))
	}
	return false
}

// A roll is the part of a checker that waits for each spoke to finish once.
type roll struct {
	trial node.Trial
	// unfinished counts down a spoke's reports.
	unfinished map[node.ID]int
	// lastFinish is the time of the latest report.
	lastFinish time.Duration
}

func newRoll(t node.Trial, reportsEach int) *roll {
	r := &roll{trial: t, unfinished: map[node.ID]int{}}
	for _, id := range spokes(t.Setup()) {
		r.unfinished[id] = reportsEach
	}
	return r
}

func (r *roll) Waiting() []node.ID { return slices.Sorted(maps.Keys(r.unfinished)) }

// Progress makes faults at ready+ count from the start, since there is nothing to set up.
func (r *roll) Progress() node.Progress { return node.Progress{Began: true} }

// load lasts from the trial's start to the last report.
func (r *roll) load() meter.Load[node.ID] {
	started := r.trial.Started()
	return meter.Load[node.ID]{Origin: started, Start: started, End: r.lastFinish, Eras: era.NewLog[node.ID](r.trial.Setup().Nodes)}
}

// tick takes an observation, and says whether it is a report that was awaited.
// A node that has restarted may report again.
func (r *roll) tick(o node.Observation) (awaited bool, err error) {
	switch {
	case o.Topic == topicWrong:
		return false, fmt.Errorf("node %d got %s", o.Node, o.Data)
	case r.unfinished[o.Node] > 1:
		r.unfinished[o.Node]--
	case r.unfinished[o.Node] == 1:
		delete(r.unfinished, o.Node)
	case o.Incarnation == 0:
		return false, fmt.Errorf("node %d finished more than it was asked to do", o.Node)
	default:
		return false, nil
	}
	r.lastFinish = max(r.lastFinish, o.At)
	return true, nil
}
