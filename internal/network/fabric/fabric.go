// Package fabric carries every IP packet between the nodes of a run, and does
// to each what its link's model says.
//
// One goroutine moves all packets, in rounds:
//
//	poller -> port.read -> admit -> hops -> schedule -> release -> port.write
//
// The poller names the ports that have packets. Each wire packet's fate is
// drawn as it is read: lost, duplicated, and how long it is delayed. An offloaded
// batch whose packets all share one fate stays whole; any other is split. A packet
// then takes the hops of its route, each of which may queue it and delay it, and the
// schedule holds it until its last delay is over. A mesh has three hops: the sender's
// rate limit, the link, and the receiver's rate limit. A graph adds its edges, each of
// which draws a fate of its own. Buffers are recycled, so that nothing is allocated for a packet.
package fabric

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/reports"
)

// Config describes a fabric.
type Config struct {
	Nodes   int
	Network link.Network
	// Capture, if not nil, gets a pcap of every wire packet as it is delivered.
	Capture io.Writer
	// Record, if not nil, is the run's clock, and asks for [Fabric.Recorded].
	Record func() time.Duration
	// Portable waits as on macOS, with Go's own poller and timers.
	Portable bool
	// Spinners is how many threads run only to keep the cores awake.
	Spinners int
	// Settle, in virtual time, waits until every other goroutine is blocked.
	Settle func()
	// Resets follows every TCP connection, so that [Fabric.Reset] can end it.
	Resets bool
}

// Stats count from the last [Fabric.Impair].
type Stats struct {
	Packets reports.Packets
	// A packet's lateness is the time that it waited to be read, as far as that
	// can be seen, and the time from when it was due to its delivery.
	MeanLateness, MaxLateness time.Duration
	// BriefestOverflow is the least time in which a queue that overflowed can drain, or 0.
	BriefestOverflow time.Duration
	// Offloaded says that a node handed over a batch.
	Offloaded bool
}

// A Fabric joins nodes 1..n. Its methods may be called from any goroutine.
type Fabric struct {
	config Config
	// relaxed is the network with only its delays.
	relaxed   link.Network
	stopwatch clock.Stopwatch
	poller    poller
	stopped   chan struct{}
	closing   sync.WaitGroup

	// mu guards the rest. The loop holds it except while it waits.
	mu      sync.Mutex
	closed  bool
	failure error
	// ports is indexed by node, and nil where none is attached.
	ports []*port
	// readable ports have not been read dry; unflushed ones hold output.
	readable, unflushed []*port
	// collecting ports may hold a run.
	collecting []*port
	// serials is the last that a batch's packet was given.
	serials  uint64
	paths    paths
	firewall firewall
	schedule schedule
	buffers  buffers
	capture  *capture
	recorder *recorder
	// scratch receives from devices, and fates holds a batch's decisions.
	scratch []byte
	fates   []fate

	stats     Stats
	delivered int64
	lateness  float64
}

// New starts a fabric that only delays packets, until [Fabric.Impair].
func New(c Config) (*Fabric, error) {
	if c.Nodes < 1 || c.Nodes > stack.MaxNodes {
		return nil, fmt.Errorf("a network has from 1 to %d nodes, not %d", stack.MaxNodes, c.Nodes)
	}
	if err := c.Network.Validate(c.Nodes); err != nil {
		return nil, err
	}
	f := newFabric(c)
	var err error
	if c.Settle != nil {
		f.poller = &virtualPoller{portablePoller: newPortablePoller(f.now), settle: c.Settle}
	} else if c.Portable {
		f.poller = newPortablePoller(f.now)
	} else if f.poller, err = newSystemPoller(f.now, c.Spinners); err != nil {
		return nil, err
	}
	go f.run()
	return f, nil
}

func newFabric(c Config) *Fabric {
	epoch := time.Now()
	f := &Fabric{
		config: c, stopwatch: clock.StartStopwatch(epoch), stopped: make(chan struct{}),
		ports: make([]*port, c.Nodes+1), paths: newPaths(c.Nodes), scratch: make([]byte, largestBuffer),
	}
	f.paths.discard, f.relaxed = f.discard, c.Network.DelayOnly()
	f.paths.reset(f.relaxed, 0, 0)
	f.firewall.cuts = map[portCut]bool{}
	if c.Resets {
		f.firewall.connections = map[connectionID]*connection{}
	}
	if c.Capture != nil {
		f.capture = newCapture(c.Capture, epoch)
	}
	if c.Record != nil {
		f.recorder = newRecorder(epoch.Sub(wirelog.Zero(c.Record)))
	}
	return f
}

// now is the fabric's own clock, which takes no system call.
func (f *Fabric) now() time.Duration { return f.stopwatch.Elapsed() }

// Attach gives the fabric a node's device, in place of any earlier one. The
// fabric closes the device, also on failure.
func (f *Fabric) Attach(node int, device Device) (err error) {
	defer func() {
		if err != nil {
			device.close()
		}
	}()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return errors.New("the fabric is closed")
	}
	if node < 1 || node > f.config.Nodes {
		return fmt.Errorf("there is no node %d among 1..%d", node, f.config.Nodes)
	}
	f.detach(node)
	if err := device.open(node, f.poller); err != nil {
		return fmt.Errorf("attaching node %d: %w", node, err)
	}
	f.ports[node] = &port{Device: device, node: node}
	return nil
}

// Detach silences a node at once. What it sent earlier still arrives.
func (f *Fabric) Detach(node int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.detach(node)
}

func (f *Fabric) detach(node int) {
	if p := f.ports[node]; p != nil {
		f.ports[node], p.detached = nil, true
		// Closing a TUN device waits on the kernel, which packets must not.
		f.closing.Go(p.close)
	}
}

// Impair turns the whole model on. It undoes SetLink and Cut, starts each
// link's random stream afresh from the seed, and resets the Stats.
func (f *Fabric) Impair(seed uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changeRates(func(now time.Duration) { f.paths.reset(f.config.Network, seed, now) })
	clear(f.firewall.cuts)
	f.stats, f.delivered, f.lateness = Stats{}, 0, 0
	if f.recorder != nil {
		f.recorder.begin(f.now())
	}
}

// Relax goes back to delay only, and undoes SetLink and Cut.
func (f *Fabric) Relax() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changeRates(func(now time.Duration) { f.paths.reset(f.relaxed, 0, now) })
	clear(f.firewall.cuts)
}

// SetLink changes a directed link. The rate holds for queued packets too, and the
// rest for the packets that enter from now on.
func (f *Fabric) SetLink(from, to int, m link.Model) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changeRates(func(now time.Duration) {
		f.paths.setModel(&f.paths.between(from, to).direct, m, now)
	})
}

// SetGraph gives the edges of the network's graph the state that they have in actual,
// as SetLink and Cut do. New packets take the routes of known.
func (f *Fabric) SetGraph(actual, known *link.Graph) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changeRates(func(now time.Duration) {
		f.paths.known = known
		for i, e := range actual.Edges {
			h := &f.paths.edges[i]
			h.cut = e.Down
			if e.Model != h.model {
				f.paths.setModel(h, e.Model, now)
			}
		}
	})
}

// changeRates brings the queues up to date first, and then wakes the loop if it
// would sleep past a departure.
func (f *Fabric) changeRates(change func(now time.Duration)) {
	now, awaited := f.now(), f.deadline()
	f.advance(now)
	change(now)
	f.paths.events.hasten()
	if f.deadline() < awaited && !f.closed {
		f.poller.wake()
	}
}

// Cut breaks or mends a directed link. Nothing enters or leaves a broken one.
func (f *Fabric) Cut(from, to int, cut bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paths.between(from, to).direct.cut = cut
}

// Stats returns the counts so far.
func (f *Fabric) Stats() Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.advance(f.now())
	stats := f.stats
	stats.Packets.Marked = f.paths.marks
	if f.delivered > 0 {
		stats.MeanLateness = time.Duration(f.lateness / float64(f.delivered))
	}
	return stats
}

// Close discards the packets in flight and closes all devices. It reports
// anything that stopped the fabric early, or spoiled the capture.
func (f *Fabric) Close() error {
	f.mu.Lock()
	first := !f.closed
	f.closed = true
	for node := range f.ports {
		f.detach(node)
	}
	f.mu.Unlock()
	if !first {
		return nil
	}
	f.poller.wake()
	<-f.stopped
	f.closing.Wait()
	f.poller.close()
	if f.capture != nil {
		return errors.Join(f.failure, f.capture.flush())
	}
	return f.failure
}
