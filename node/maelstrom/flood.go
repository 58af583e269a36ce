package maelstrom

import (
	"fmt"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	// A node may print unprompted lines at this rate for ever, and a burst beyond it.
	unpromptedPerTick, unpromptedBurst = 250, 50_000
	// pendingLines is how many a node may have taken before it prints what they cause.
	pendingLines = 10_000
	// maxBacklog bytes may wait for one link, or for a node to read them. The
	// transport's own bound is higher, and would lose messages in silence.
	maxBacklog = 32 << 20
)

// A floodGuard finds a node that prints without end.
type floodGuard struct {
	nodes int
	// unprompted counts the lines that no input and no passing time accounts for.
	unprompted int
	backlog    map[node.ID]int
}

func (f *floodGuard) tick() { f.unprompted -= min(unpromptedPerTick, max(f.unprompted, 0)) }

// accepted allows, for each line, an answer and a message to every other node and to a service.
func (f *floodGuard) accepted(lines int) {
	f.unprompted = max(f.unprompted-lines*(f.nodes+1), -pendingLines*(f.nodes+1))
}

func (f *floodGuard) printed(line []byte) error {
	if f.unprompted++; f.unprompted > unpromptedBurst {
		return fmt.Errorf("floods its output: it printed %d more lines than its input and its timers can explain, and the last was %s. Look for a loop that sends without waiting", unpromptedBurst, model.Excerpt(line))
	}
	return nil
}

func (f *floodGuard) queued(to node.ID, bytes int, congested bool) error {
	if !congested {
		delete(f.backlog, to)
		return nil
	}
	if f.backlog == nil {
		f.backlog = map[node.ID]int{}
	}
	if f.backlog[to] += bytes; f.backlog[to] > maxBacklog {
		return fmt.Errorf("floods its output: it sent %d MiB to node %d while that link was full. Send fewer or smaller messages", maxBacklog>>20, to)
	}
	return nil
}
