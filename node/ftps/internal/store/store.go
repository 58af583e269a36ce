// Package store is an FTPS store. The stores find each other (roster.go), keep one
// replicated log for the durable group, and apply it to a ledger of topics,
// publishers and subscribers' names (ledger.go). Their leader serves the clients
// (service.go).
package store

import (
	"errors"
	"fmt"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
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
	// Retain bounds the size of the log.
	Retain int
}

// A Disk keeps what survives a crash.
type Disk interface {
	// Write starts an update. The store's owner calls [Store.Synced] once a crash can
	// no longer undo it, and the store starts no other until then.
	Write(storage.Update)
}

// A Status is a store's place among the others.
type Status struct {
	Term  int
	Leads bool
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
	// Failed says that the store cannot go on, and does nothing more.
	Failed(error)
}

// A Store is the protocol of one store process.
type Store struct {
	config Config
	disk   Disk
	events EventSink
	port   *wire.Port

	// roster is on disk, and nextRoster on its way there.
	roster     roster
	nextRoster *roster
	met        map[uint64]acquaintance
	others     []node.ID
	addresses  [durable.MaxStores + 1]node.ID

	// replica is nil until the log is founded.
	replica *raft.Replica
	// current has all applied entries, and discarded those that have left the log.
	current, discarded *ledger
	image              storage.Image
	status             *Status
	service

	flushing, failed bool
}

// New returns a store that goes on from what its disk holds.
func New(config Config, disk Disk, image storage.Image, events EventSink) (*Store, error) {
	s := &Store{
		config: config, disk: disk, events: events, met: map[uint64]acquaintance{}, others: config.Stores,
		current: newLedger(), discarded: newLedger(), image: image,
	}
	if len(image.State) == 0 {
		return s, nil
	}
	c := wire.Reader(image.State)
	if s.roster.Code(&c); !c.OK() {
		return nil, errors.New("the list of stores is malformed")
	}
	if s.roster.configured != config.Configured {
		return nil, fmt.Errorf("the data belongs to one of %d stores, not of %d", s.roster.configured, config.Configured)
	}
	s.image.State = c.Bytes()
	return s, nil
}

// Founded says that the stores have found each other, now or before a restart.
func (s *Store) Founded() bool { return s.roster.founded }

// Start implements [node.Protocol].
func (s *Store) Start(env node.Env) {
	s.port = wire.Open(env, s.config.Timing)
	if s.roster.identity == 0 {
		s.saveRoster(roster{identity: env.Rand().Uint64() | 1, configured: s.config.Configured})
	} else {
		s.takeRoster()
	}
}

// takeRoster acts on a roster that is on disk.
func (s *Store) takeRoster() {
	s.greetAll(s.others)
	s.greet()
	if !s.roster.founded {
		s.found()
		return
	}
	replica, err := raft.New(raft.Config{
		Self: s.roster.seat(s.roster.identity), Seats: s.roster.configured,
		TimeoutTicks: s.port.TimeoutTicks, Retain: s.config.Retain, Rand: s.port.Env.Rand(),
	}, host{s}, s.image)
	if err != nil {
		s.fail(err)
		return
	}
	s.replica, s.image, s.met = replica, storage.Image{}, nil
	s.settle()
}

func (s *Store) fail(err error) {
	s.failed = true
	s.events.Failed(err)
}

// Synced says that the last update is on disk.
func (s *Store) Synced() {
	switch {
	case s.failed:
	case s.nextRoster != nil:
		s.roster, s.nextRoster = *s.nextRoster, nil
		s.takeRoster()
	default:
		s.replica.Synced()
		s.settle()
	}
}

// An envelope carries a message of the log.
type envelope struct {
	cluster uint64
	from    raft.Seat
	raft.Message
}

func (e *envelope) Code(c *wire.Codec) {
	wire.Int(c, &e.cluster)
	wire.Int(c, &e.from)
	e.Message.Code(c)
}

// Receive implements [node.Protocol].
func (s *Store) Receive(_ node.Env, from node.ID, m node.Message) {
	switch {
	case s.failed:
	case m.Kind == wire.Hello:
		s.onHello(from, m.Data)
	case m.Kind == wire.Hints && from == s.config.Gossip:
		s.onHints(m.Data)
	case s.replica == nil:
	case m.Kind == wire.Append || m.Kind == wire.Pulse || m.Kind == wire.Vote:
		var e envelope
		if s.port.Decode(m.Data, &e) && e.cluster == s.roster.cluster() &&
			e.from >= 1 && int(e.from) <= s.roster.configured && e.from != s.roster.seat(s.roster.identity) {
			s.addresses[e.from] = from
			s.replica.Receive(e.from, &e.Message)
			s.settle()
		}
	default:
		s.serve(from, m)
		s.flushSoon()
	}
}

// settle follows each call to the replica that can change its status.
func (s *Store) settle() {
	now := Status{Term: s.replica.Term(), Leads: s.replica.Leads(), Held: s.replica.Held(), CaughtUp: s.replica.CaughtUp()}
	if before := s.status; before == nil || now != *before {
		s.status = &now
		s.events.Changed(now)
		if before != nil && (now.Leads != before.Leads || now.Leads && now.Term != before.Term) {
			s.startOver()
		}
	}
	s.flushSoon()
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
	case s.failed:
	case id == flushTimer:
		s.flushing = false
		s.answer()
		s.feedAll()
		s.replica.Flush()
	case id == wire.TickTimer:
		for _, peer := range s.port.Tick() {
			s.dismiss(peer)
		}
		s.greet()
		if s.found(); s.replica != nil {
			s.forgetSilentClients()
			s.replica.Tick()
			s.settle()
		}
	}
}

// PeerUp implements [node.LinkHandler].
func (s *Store) PeerUp(_ node.Env, peer node.ID) { s.port.PeerUp(peer) }

// PeerDown implements [node.LinkHandler].
func (s *Store) PeerDown(_ node.Env, peer node.ID) {
	s.port.PeerDown(peer)
	s.dismiss(peer)
	for seat, address := range s.addresses {
		if address == peer && s.replica != nil {
			s.replica.Lost(raft.Seat(seat))
		}
	}
}

// Writable implements [node.WritableHandler].
func (s *Store) Writable(node.Env, node.ID) {
	if s.replica != nil {
		s.flushSoon()
	}
}

// A host is a store as its replica sees it.
type host struct{ *Store }

func (h host) Send(to raft.Seat, m *raft.Message) {
	kind := wire.Vote
	switch m.Type {
	case raft.Append, raft.Snapshot, raft.Appended:
		kind = wire.Append
	case raft.Heartbeat, raft.Alive, raft.Rejected:
		kind = wire.Pulse
	}
	h.port.Send(h.addresses[to], kind, wire.Stores, &envelope{h.roster.cluster(), h.roster.seat(h.roster.identity), *m})
}

func (h host) Congested(seat raft.Seat) bool {
	return h.addresses[seat] == 0 || h.addresses[seat] == h.port.Env.Self() || h.port.Env.Congested(h.addresses[seat])
}

func (h host) Write(u storage.Update) {
	if len(u.State) > 0 {
		u.State = append(new(wire.Coder).Encode(nil, &h.roster), u.State...)
	}
	h.disk.Write(u)
}

// CommandOf reads one of the records that a store writes. It returns false for an
// entry that holds no command.
func CommandOf(record []byte) (durable.Command, bool) { return decode(raft.DataOf(record)) }

func decode(data []byte) (command durable.Command, ok bool) {
	c := wire.Reader(data)
	command.Code(&c)
	return command, c.OK()
}

func (h host) Apply(index int, data []byte) {
	command, ok := decode(data)
	if !ok {
		return
	}
	result := h.current.apply(index, &command)
	if t := h.current.topics[command.Topic]; t != nil {
		h.events.Grew(command.Topic, t.next)
		if command.Action == durable.Open && result.Verdict == durable.Done && result.Next == 0 {
			result.Next = t.oldest()
		}
	}
	h.applied(index, result)
}

func (h host) Discard(index int, data []byte) {
	command, ok := decode(data)
	if !ok {
		return
	}
	if h.discarded.apply(index, &command).Verdict != durable.TooManyTopics {
		h.discarded.topics[command.Topic].discard(index)
		h.current.topics[command.Topic].discard(index)
	}
}

func (h host) Snapshot() []byte { return new(wire.Coder).Encode(nil, h.discarded) }

func (h host) Restore(snapshot []byte) bool {
	current, discarded := newLedger(), newLedger()
	if coder := new(wire.Coder); !coder.Decode(snapshot, current) || !coder.Decode(snapshot, discarded) {
		return false
	}
	h.current, h.discarded = current, discarded
	for name, t := range current.topics {
		h.events.Grew(name, t.next)
	}
	return true
}
