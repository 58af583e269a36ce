package flows

import (
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
)

// The topics that nodes observe.
const (
	// topicListening asks for the origin.
	topicListening = "listening"
	// topicReport is a [report], in JSON.
	topicReport = "report"
	// topicDamaged says that a receiver read other bytes than were sent.
	topicDamaged = "damaged"
)

// A report is what a node has seen since its last.
type report struct {
	Reads   []read   `json:",omitempty"`
	Windows []window `json:",omitempty"`
	// Asked holds when each new ping was sent.
	Asked    []time.Duration `json:",omitempty"`
	Answered []answer        `json:",omitempty"`
	Last     bool            `json:",omitempty"`
}

// A read is some bytes of one flow in one step. Contested is the part that came when all flows had started.
type read struct {
	Flow, Step       int
	Bytes, Contested int64
}

type window struct{ Flow, Step, Bytes int }

type answer struct{ Sent, Returned time.Duration }

// A journal gathers the next report. Each entry has the time at which it happened, so a
// report that the host delays changes no figure.
type journal struct {
	schedule
	clock  clock.Clock
	origin time.Duration

	mu   sync.Mutex
	next report
	// latest is one more than the index of each flow's last read in next.
	latest []int
}

func (j *journal) elapsed() time.Duration { return j.clock.Now() - j.origin }

func (j *journal) read(flow, bytes int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	now := j.elapsed()
	if now >= j.duration {
		return
	}
	step := j.stepAt(now)
	if j.latest[flow] == 0 || j.next.Reads[j.latest[flow]-1].Step != step {
		j.next.Reads = append(j.next.Reads, read{Flow: flow, Step: step})
		j.latest[flow] = len(j.next.Reads)
	}
	entry := &j.next.Reads[j.latest[flow]-1]
	entry.Bytes += int64(bytes)
	if now >= j.allRunning {
		entry.Contested += int64(bytes)
	}
}

func (j *journal) asked(sent time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.next.Asked = append(j.next.Asked, sent)
}

func (j *journal) answered(sent time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.next.Answered = append(j.next.Answered, answer{sent, j.elapsed()})
}

func (j *journal) take() report {
	j.mu.Lock()
	defer j.mu.Unlock()
	taken := j.next
	j.next = report{}
	clear(j.latest)
	return taken
}
