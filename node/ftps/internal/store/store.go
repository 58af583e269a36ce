// Package store is an FTPS store. The stores found a log (roster.go), know each other
// (peers.go), and find out a disk that has gone back in time (lineage.go, notes.go).
// They apply the log to a ledger of topics, publishers and subscribers' names
// (ledger.go). Their leader serves the clients (service.go), and finds where a reader
// that had to wait begins (backdate.go).
package store

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/raft"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// ParseRetain reads a value for [Config.Retain].
func ParseRetain(text string) (int, error) {
	size, err := units.ParseBytes(text)
	if err == nil && (size < 1<<10 || size > 16<<30) {
		err = fmt.Errorf("%q is not from 1KiB to 16GiB", text)
	}
	return size, err
}

// flushTimer is the timer that a store takes beside [wire.TickTimer].
const flushTimer node.TimerID = 1 << 31

// Config describes a store.
type Config struct {
	Timing wire.Timing
	// Configured is the number of stores, of which a majority acknowledges.
	Configured int
	// Stores are known in advance. If there are none, Gossip is asked for them.
	Stores []node.ID
	Gossip node.ID
	// Retain bounds the size of the log, unless another store has a larger bound.
	Retain int
	// Replaces is the seat that a store with a new disk takes over, counted from 1. It is
	// 0 for one that founds a log.
	Replaces int
	// AcceptsLoss is the number with which the store reported that the others lack some of
	// its entries. It then gives those up. Any other number does nothing.
	AcceptsLoss int
	// Copyable says that the disk is real, and so may be copied. Notes are then worth a
	// write of their own, when the store is idle or fails.
	Copyable bool
	// Epoch is added to the node's clock, to give times that outlast a restart of the machine.
	Epoch time.Duration
}

// A Disk keeps what survives a crash.
type Disk interface {
	// Write starts an update. The store's owner calls [Store.Synced] once a crash can
	// no longer undo it, and the store starts no other until then.
	Write(storage.Update)
}

// A Status is a store's place among the others.
type Status struct {
	// Seated says that the store is a member, and does not wait to replace one.
	Seated bool
	Term   int
	Leads  bool
	// Held is the last entry that the store has on disk and knows to be committed.
	Held int
	// CaughtUp says that it follows a leader, and holds all that was committed when they met.
	CaughtUp bool
}

// An EventSink is told what a store does, before any other process can learn of it.
type EventSink interface {
	// Grew gives a topic's next position, after a commit or a snapshot.
	Grew(topic string, next int)
	// Changed gives a new status. The first says that the stores have found each other.
	Changed(Status)
	// Confirmed says that the store tells its leader that its disk has the log up to an entry.
	Confirmed(index int)
	// Warned gives a sentence for the operator.
	Warned(string)
	// Failed says that the store cannot go on, and does nothing more.
	Failed(error)
}

// A Store is the protocol of one store process.
type Store struct {
	config Config
	disk   Disk
	events EventSink
	port   *wire.Port

	// roster is on disk, and nextRoster on its way there. The store is silent until
	// the roster has an identity.
	roster     roster
	nextRoster *roster
	life       uint32
	// lineage is on disk, and the one in the notes may be on its way there.
	lineage lineage
	// writing is the age of the write under way, in ticks from 1, or 0.
	writing int
	// wrote says that a write has begun since the last tick.
	wrote bool

	// others are the addresses of all stores, of any log.
	others         []node.ID
	othersComplete bool
	met            map[raft.ID]acquaintance
	peers          []*peer
	notes          notes
	noted          []byte
	// inherited is when the last publications of earlier lives were written.
	inherited time.Duration

	// givesUp says that an accepted loss begins in the snapshot, so that none of the log can stay.
	givesUp bool
	// replica is nil until the log is founded.
	replica *raft.Replica
	// current has all applied entries, and discarded those that have left the log.
	current, discarded *ledger
	image              storage.Image
	status             *Status
	service

	flushing bool
	failure  error
}

// New returns a store that goes on from what its disk holds.
func New(config Config, disk Disk, image storage.Image, events EventSink) (*Store, error) {
	r, err := splitState(&image)
	if err != nil {
		return nil, err
	}
	n, err := readNotes(image.Notes)
	if err != nil {
		return nil, err
	}
	accepted := n.contradicted != 0 && n.contradicted == config.AcceptsLoss
	if accepted {
		n.committed, n.contradicted = 0, 0
	}
	s := &Store{
		config: config, disk: disk, events: events, roster: r, lineage: n.lineage, notes: n, noted: image.Notes, inherited: n.published,
		others: config.Stores, met: map[raft.ID]acquaintance{}, current: newLedger(), discarded: newLedger(), image: image,
		givesUp: accepted && config.AcceptsLoss < image.First,
	}
	for _, w := range s.notes.peers {
		s.peers = append(s.peers, &peer{witness: w})
	}
	switch {
	case len(r.founders) == 0: // it has promised nothing
		s.roster.configured, s.roster.replaces = config.Configured, config.Replaces
	case r.configured != config.Configured:
		return nil, fmt.Errorf("the data belongs to one of %d stores, not of %d", r.configured, config.Configured)
	case config.Replaces != 0 && config.Replaces != r.seat():
		return nil, fmt.Errorf("the data belongs to store %d: replacing store %d takes an empty folder", r.seat(), config.Replaces)
	}
	if n.outdated {
		return nil, s.outdatedError()
	}
	return s, nil
}

// Founded says that the store has a log, now or from before a restart.
func (s *Store) Founded() bool { return s.roster.founded }

// Seat is the store's number, counted from 1, once it is founded.
func (s *Store) Seat() int { return s.roster.seat() }

func (s *Store) seated() bool {
	return s.replica != nil && s.replica.CommittedMembers().Has(s.roster.identity)
}

// Start implements [node.Protocol].
func (s *Store) Start(env node.Env) {
	s.port, s.life = wire.Open(env, s.config.Timing), env.Rand().Uint32()|1
	if s.awake() {
		s.takeRoster()
		return
	}
	next := s.roster
	next.identity = raft.ID(env.Rand().Uint64() | 1)
	s.saveRoster(next)
}

func (s *Store) awake() bool { return s.roster.identity != 0 && s.failure == nil }

// takeRoster acts on a roster that is on disk.
func (s *Store) takeRoster() {
	if s.roster.founded {
		replica, err := raft.New(raft.Config{
			Self: s.roster.identity, Founders: s.roster.founders, Committed: s.notes.committed, GivesUp: s.givesUp,
			TimeoutTicks: s.port.TimeoutTicks, Retain: s.retain(), Rand: s.port.Env.Rand(),
		}, host{s}, s.image)
		if err != nil {
			s.fail(err)
			return
		}
		s.replica, s.image, s.met = replica, storage.Image{}, nil
		s.settle()
	}
	s.advertise()
	s.sayHello(false, s.others...)
	s.found()
}

// fail silences the store at once. Its owner is told once the notes have the reason.
func (s *Store) fail(err error) {
	s.failure = cmp.Or(s.failure, err)
	s.flushSoon()
}

func (s *Store) end() {
	s.saveNotes()
	if s.writing == 0 {
		s.flushing = true // so that it ends only once
		s.events.Failed(s.failure)
	}
}

// write starts an update. Its state, if it has a roster, begins with that.
func (s *Store) write(r *roster, u storage.Update) {
	if r != nil {
		u.State = append(new(wire.Coder).Encode(nil, r), u.State...)
	}
	if len(u.State)+len(u.Records) > 0 {
		s.notes.lineage = s.lineage.withPromise(s.life)
	}
	u.Notes = s.takeNotes()
	s.noted, s.writing, s.wrote = u.Notes, 1, true
	s.disk.Write(u)
}

// stalled says that a write has taken longer than the timeout. The store then takes
// no part in the log, so that the others treat it as failed.
func (s *Store) stalled() bool { return s.writing > s.port.TimeoutTicks+1 }

func (s *Store) watchDisk() {
	if s.writing == 0 || s.stalled() {
		return
	}
	s.writing++
	if !s.stalled() {
		return
	}
	s.events.Warned(fmt.Sprintf("the disk has not finished a write for %s: this store takes no part until it has", s.config.Timing.Timeout))
	if s.replica != nil {
		s.replica.Resign()
		s.settle()
	}
}

// Synced says that the last update is on disk.
func (s *Store) Synced() {
	if s.stalled() {
		s.events.Warned("the disk has finished the write")
	}
	s.lineage, s.writing = s.notes.lineage, 0
	switch {
	case s.nextRoster == nil:
		s.replica.Synced()
		s.settle()
	case s.failure == nil:
		s.roster, s.nextRoster = *s.nextRoster, nil
		s.takeRoster()
	default:
		s.flushSoon()
	}
}

// Receive implements [node.Protocol].
func (s *Store) Receive(env node.Env, from node.ID, m node.Message) {
	switch {
	case s.port.Echoes(from, m):
		s.Writable(env, from)
	case !s.awake():
	case m.Kind == wire.Hello:
		s.onHello(from, m.Data)
	case m.Kind == wire.Hints && from == s.config.Gossip:
		s.onHints(m.Data)
	case m.Kind == wire.Audit:
		s.onAudit(from, m.Data)
	case s.replica == nil:
	case m.Kind == wire.Append || m.Kind == wire.Pulse || m.Kind == wire.Vote:
		s.onEnvelope(from, m.Data)
	default:
		s.serve(from, m)
		s.flushSoon()
	}
}

// settle follows each call to the replica that can change its status.
func (s *Store) settle() {
	now := Status{Seated: s.seated(), Term: s.replica.Term(), Leads: s.replica.Leads(), Held: s.replica.Held(), CaughtUp: s.replica.CaughtUp()}
	before := s.status
	if s.failure == nil && (before == nil || now != *before) {
		s.status = &now
		s.events.Changed(now)
		if before != nil && (now.Leads != before.Leads || now.Leads && now.Term != before.Term) {
			s.startOver()
		}
	}
	s.flushSoon()
}

// pace returns the size of message that the link to a peer or a client can take.
func (s *Store) pace(to node.ID) int {
	return s.port.Pace(to, wire.Stores, s.config.Configured-1+len(s.clients))
}

// flushSoon lets all that arrives in one turn share a write and a message.
func (s *Store) flushSoon() {
	if !s.flushing {
		s.flushing = true
		s.port.Env.SetTimer(flushTimer, 0)
	}
}

// Timer implements [node.TimerHandler].
func (s *Store) Timer(_ node.Env, id node.TimerID) {
	switch {
	case id == flushTimer:
		s.flush()
	case id == wire.TickTimer && s.failure == nil:
		s.tick()
	}
}

func (s *Store) flush() {
	s.flushing = false
	if s.failure != nil {
		s.end()
		return
	}
	s.admitWaiters()
	s.answer()
	s.checkFeeds()
	s.feedAll()
	s.replica.Retain(s.retain())
	s.replica.Flush()
}

func (s *Store) tick() {
	for _, peer := range s.port.Tick() {
		s.dismiss(peer)
	}
	s.watchDisk()
	if !s.awake() {
		return
	}
	s.greet()
	s.found()
	if s.replica != nil && !s.stalled() {
		s.forgetSilentClients()
		s.forgetFormerPeers()
		s.replica.Tick()
		s.settle()
	}
	if !s.wrote {
		s.saveNotes()
	}
	s.wrote = false
}

// PeerUp implements [node.LinkHandler].
func (s *Store) PeerUp(_ node.Env, peer node.ID) {
	s.port.PeerUp(peer)
	if peer == s.config.Gossip && s.awake() {
		s.advertise() // a restarted service must not take the stores for absent
	}
}

// PeerDown implements [node.LinkHandler].
func (s *Store) PeerDown(_ node.Env, address node.ID) {
	s.port.PeerDown(address)
	s.dismiss(address)
	for _, p := range s.peers {
		if p.address == address {
			p.down = true
			s.replica.Lost(p.identity)
		}
	}
}

// Writable implements [node.WritableHandler].
func (s *Store) Writable(node.Env, node.ID) {
	if s.replica != nil {
		s.flushSoon()
	}
}
