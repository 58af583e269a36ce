package raft

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A world has a harsher network than any transport: it loses, repeats and reorders
// messages at will, and ticks and syncs come at any time.
type world struct {
	t      *testing.T
	seed   uint64
	random *rand.Rand
	config Config
	hosts  []*testHost
	flying []packet
	// committed is what the first replica to apply each index got.
	committed []string
	leaders   map[int]Seat
	cutOff    Seat
}

type packet struct {
	from, to Seat
	data     []byte
}

type testHost struct {
	*world
	seat    Seat
	replica *Replica
	disk    storage.Image
	writing *storage.Update
	// The state is only a count of entries.
	applied, discarded int
}

func (h *testHost) Send(to Seat, m *Message) {
	h.flying = append(h.flying, packet{h.seat, to, new(wire.Coder).Encode(nil, m)})
}

func (h *testHost) Congested(Seat) bool    { return false }
func (h *testHost) Write(u storage.Update) { h.writing = &u }
func (h *testHost) Discard(int, []byte)    { h.discarded++ }
func (h *testHost) Snapshot() []byte       { return fmt.Append(nil, h.discarded) }

func (h *testHost) Restore(snapshot []byte) bool {
	_, err := fmt.Sscan(string(snapshot), &h.discarded)
	h.applied = h.discarded
	return err == nil
}

func (h *testHost) Apply(index int, data []byte) {
	entry := fmt.Sprint(h.replica.at(index).term, " ", string(data))
	if h.applied++; index > len(h.committed) {
		h.committed = append(h.committed, entry)
	}
	if h.applied != index || h.committed[index-1] != entry {
		h.t.Fatalf("seed %d: seat %d applied %q at %d, as its entry %d, where %q is committed", h.seed, h.seat, entry, index, h.applied, h.committed[index-1])
	}
}

func (h *testHost) restart() {
	config, image := h.config, h.disk
	config.Self, image.Records = h.seat, slices.Clone(image.Records)
	h.applied, h.discarded, h.writing = 0, 0, nil
	var err error
	if h.replica, err = New(config, h, image); err != nil {
		h.t.Fatal(err)
	}
}

func (h *testHost) sync() {
	if u := h.writing; u != nil {
		h.disk.Apply(*u)
		h.writing = nil
		h.replica.Synced()
	}
}

func (w *world) deliver(i int, again bool) {
	p := w.flying[i]
	if !again {
		w.flying = slices.Delete(w.flying, i, i+1)
	}
	var m Message
	if !new(wire.Coder).Decode(p.data, &m) {
		w.t.Fatalf("seed %d: a malformed message", w.seed)
	}
	if p.from != w.cutOff && p.to != w.cutOff {
		w.hosts[p.to-1].replica.Receive(p.from, &m)
	}
}

func (w *world) step(serial int) {
	h := w.hosts[w.random.IntN(len(w.hosts))]
	switch roll := w.random.IntN(200); {
	case roll < 100 && len(w.flying) > 0:
		w.deliver(w.random.IntN(min(len(w.flying), 1+roll)), roll%10 == 0)
	case roll < 105 && len(w.flying) > 0:
		w.flying = w.flying[1:]
	case roll < 130:
		h.sync()
	case roll < 160:
		h.replica.Flush()
	case roll < 180:
		h.replica.Tick()
	case roll < 190 && h.replica.Leads():
		h.replica.Propose(fmt.Append(nil, serial))
	case roll == 190:
		h.restart()
	case roll == 191:
		w.cutOff = Seat(w.random.IntN(len(w.hosts) + 1))
	case roll > 196:
		h.replica.Lost(h.replica.leader)
	}
	for _, h := range w.hosts {
		if term := h.replica.Term(); h.replica.Leads() && w.leaders[term] != h.seat {
			if w.leaders[term] != 0 {
				w.t.Fatalf("seed %d: two leaders in term %d", w.seed, term)
			}
			w.leaders[term] = h.seat
		}
	}
}

// calm lets one tick pass on a perfect network.
func (w *world) calm() {
	for round := range 6 {
		for _, h := range w.hosts {
			if round == 0 {
				h.replica.Tick()
			}
			h.replica.Flush()
			h.sync()
		}
		for len(w.flying) > 0 {
			w.deliver(0, false)
		}
	}
}

func TestReplicasAgreeAndRecoverWhateverHappens(t *testing.T) {
	terms, entries := 0, 0
	for seed := range uint64(70) {
		w := &world{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), leaders: map[int]Seat{}}
		w.config = Config{Seats: []int{3, 3, 3, 4, 5}[seed%5], TimeoutTicks: 2, Retain: []int{600, 1 << 20}[seed%2], Rand: w.random}
		for seat := range w.config.Seats {
			w.hosts = append(w.hosts, &testHost{world: w, seat: Seat(seat + 1)})
			w.hosts[seat].restart()
		}
		for serial := range 4000 {
			w.step(serial)
		}
		terms, entries, w.cutOff = terms+len(w.leaders), entries+len(w.committed), 0
		for range 40 {
			w.calm()
		}
		for _, h := range w.hosts {
			if r := h.replica; r.Held() != len(w.committed) || r.Held() != r.last() || r.leader == 0 || r.size(r.base, r.last()) > w.config.Retain {
				t.Fatalf("seed %d: seat %d holds %d of %d entries, from %d on, and follows %d", seed, h.seat, r.Held(), len(w.committed), r.base, r.leader)
			}
		}
	}
	if terms < 250 || entries < 1000 {
		t.Errorf("only %d leaders committed %d entries", terms, entries)
	}
}

// An entry of an earlier term may be on a majority of the disks and still be
// overwritten, as in figure 8 of the Raft paper.
func TestOnlyAnEntryOfTheLeadersOwnTermCommitsEarlierOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	h := &testHost{world: &world{t: t, config: Config{Seats: 3, TimeoutTicks: 2, Retain: 1 << 20, Rand: random}}, seat: 1}
	h.disk = storage.Image{State: new(wire.Coder).Encode(nil, &persistent{ballot: ballot{term: 3}}), First: 1, Records: [][]byte{newRecord(2, []byte("old"))}}
	h.restart()
	r := h.replica
	take := func(m Message) {
		r.Receive(2, &m)
		r.Flush()
		h.sync()
	}
	r.canvass()
	take(Message{Type: PreVoteGranted, Term: 3})
	take(Message{Type: VoteGranted, Term: 4})
	if take(Message{Type: Appended, Term: 4, Index: 1}); !r.Leads() || h.applied != 0 {
		t.Fatalf("leads: %t, and has applied %d entries", r.Leads(), h.applied)
	}
	if take(Message{Type: Appended, Term: 4, Index: 2}); h.applied != 2 {
		t.Errorf("applied %d entries", h.applied)
	}
}
