package raft

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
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
	leaders   map[int]ID
	// cutOff changes less often as calmness grows.
	cutOff   ID
	calmness int
	// votes holds whom each replica has been heard to vote for, in each term.
	votes map[[2]int]ID
	// changes counts the changes of members that were committed.
	changes int
}

type packet struct {
	from, to ID
	data     []byte
}

type testHost struct {
	*world
	id      ID
	replica *Replica
	disk    storage.Image
	writing *storage.Update
	// The state is only a count of entries.
	applied, discarded int
}

func (h *testHost) Send(to ID, m *Message) {
	switch m.Type {
	case RequestVote:
		h.vote(m.Term, h.id)
	case VoteGranted:
		h.vote(m.Term, to)
	case Appended, Alive:
		h.checkSynced(m.Index)
	}
	h.flying = append(h.flying, packet{h.id, to, new(wire.Coder).Encode(nil, m)})
}

func (h *testHost) vote(term int, candidate ID) {
	key := [2]int{int(h.id), term}
	if earlier := h.votes[key]; earlier != 0 && earlier != candidate {
		h.t.Fatalf("seed %d: replica %d voted for %d and for %d in term %d", h.seed, h.id, earlier, candidate, term)
	}
	h.votes[key] = candidate
}

func (h *testHost) checkSynced(index int) {
	place := index - max(h.disk.First, 1)
	if place >= len(h.disk.Records) || place >= 0 && index > h.replica.base && !slices.Equal(h.disk.Records[place], h.replica.at(index).record) {
		h.t.Fatalf("seed %d: replica %d confirmed entry %d before it was on disk", h.seed, h.id, index)
	}
}

func (h *testHost) Contradicted(index int) {
	h.t.Fatalf("seed %d: the leader of replica %d lacks the committed entry %d", h.seed, h.id, index)
}

func (h *testHost) Lacks([]byte) int       { return 0 }
func (h *testHost) Congested(ID) bool      { return false }
func (h *testHost) Portion(ID) int         { return messageBytes }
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
	h.applied++
	if index > len(h.committed) {
		h.committed = append(h.committed, entry)
		h.changes += bytes.Count(data[:min(len(data), 1)], []byte{membersTag})
	}
	if h.applied != index || h.committed[index-1] != entry {
		h.t.Fatalf("seed %d: replica %d applied %q at %d, as its entry %d, where %q is committed", h.seed, h.id, entry, index, h.applied, h.committed[index-1])
	}
}

func (h *testHost) restart() {
	config, image := h.config, h.disk
	config.Self, image.Records = h.id, slices.Clone(image.Records)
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
	case roll == 191 && w.random.IntN(w.calmness) == 0:
		w.cutOff = ID(w.random.IntN(len(w.hosts) + 1))
	case roll > 191 && roll < 197 && h.replica.Leads():
		h.replica.Replace(w.random.IntN(len(w.config.Founders)), ID(1+w.random.IntN(len(w.hosts))))
	case roll > 196:
		h.replica.Lost(h.replica.leader)
	}
	for _, h := range w.hosts {
		if term := h.replica.Term(); h.replica.Leads() && w.leaders[term] != h.id {
			if w.leaders[term] != 0 {
				w.t.Fatalf("seed %d: two leaders in term %d", w.seed, term)
			}
			w.leaders[term] = h.id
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

// newWorld has some seats, and spare replicas that may come to hold them.
func newWorld(t *testing.T, seed uint64, seats, spares, retain int) *world {
	w := &world{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), leaders: map[int]ID{}, votes: map[[2]int]ID{}, calmness: 1 + spares}
	w.config = Config{TimeoutTicks: 2, Retain: retain, Rand: w.random}
	for i := range seats {
		w.config.Founders = append(w.config.Founders, ID(i+1))
	}
	for i := range seats + spares {
		w.hosts = append(w.hosts, &testHost{world: w, id: ID(i + 1)})
		w.hosts[i].restart()
	}
	return w
}

func TestReplicasAgreeAndRecoverWhateverHappens(t *testing.T) { tryWorlds(t, 120) }

func TestReplicasSoak(t *testing.T) {
	seeds, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK"))
	if err != nil {
		t.Skip("LOSSYBENCH_SOAK gives the number of seeds; `make soak` sets it")
	}
	tryWorlds(t, seeds)
}

func tryWorlds(t *testing.T, seeds int) {
	terms, entries, changes := 0, 0, 0
	for seed := range uint64(seeds) {
		w := newWorld(t, seed, []int{3, 3, 3, 4, 5}[seed%5], int(seed%3), []int{600, 1 << 20}[seed%2])
		for serial := range 4000 {
			w.step(serial)
		}
		terms, entries, changes, w.cutOff = terms+len(w.leaders), entries+len(w.committed), changes+w.changes, 0
		for range 40 {
			w.calm()
		}
		leader := slices.IndexFunc(w.hosts, func(h *testHost) bool { return h.replica.Leads() })
		if leader < 0 {
			t.Fatalf("seed %d: no replica leads", seed)
		}
		for _, h := range w.hosts {
			r := h.replica
			settled := r.Held() == len(w.committed) && r.Held() == r.last() && r.leader != 0 && r.size(r.base, r.last()) <= w.config.Retain
			if !settled && w.hosts[leader].replica.Members().Has(h.id) {
				t.Fatalf("seed %d: replica %d holds %d of %d entries, from %d on, and follows %d", seed, h.id, r.Held(), len(w.committed), r.base, r.leader)
			}
		}
	}
	if terms < 2*seeds || entries < 10*seeds || changes < seeds/8 {
		t.Errorf("only %d leaders committed %d entries, with %d changes of members", terms, entries, changes)
	}
}

func (h *testHost) take(from ID, m Message) {
	h.replica.Receive(from, &m)
	h.replica.Flush()
	h.sync()
}

// elect has the second replica vote for this one.
func (h *testHost) elect() {
	h.replica.canvass()
	h.take(2, Message{Type: PreVoteGranted, Term: h.replica.term})
	h.take(2, Message{Type: VoteGranted, Term: h.replica.term})
}

// An entry of an earlier term may be on a majority of the disks and still be
// overwritten, as in figure 8 of the Raft paper.
func TestOnlyAnEntryOfTheLeadersOwnTermCommitsEarlierOnes(t *testing.T) {
	h := newWorld(t, 1, 3, 0, 1<<20).hosts[0]
	h.disk = storage.Image{State: new(wire.Coder).Encode(nil, &persistent{ballot: ballot{term: 3}}), First: 1, Records: [][]byte{newRecord(2, []byte("old"))}}
	h.restart()
	h.elect()
	h.take(2, Message{Type: Appended, Term: 4, Index: 1})
	if !h.replica.Leads() || h.applied != 0 {
		t.Fatalf("leads: %t, and has applied %d entries", h.replica.Leads(), h.applied)
	}
	h.take(2, Message{Type: Appended, Term: 4, Index: 2})
	if h.applied != 2 {
		t.Errorf("applied %d entries", h.applied)
	}
}

func TestAVoteOutlivesARestart(t *testing.T) {
	h := newWorld(t, 1, 3, 0, 1<<20).hosts[0]
	h.take(2, Message{Type: RequestVote, Term: 1})
	h.restart()
	h.take(3, Message{Type: RequestVote, Term: 1})
	if len(h.flying) != 1 || h.flying[0].to != 2 {
		t.Errorf("sent %v, and not just one vote to replica 2", h.flying)
	}
}

func TestAVoteThatWasStoredAsASeatGoesToItsFounder(t *testing.T) {
	h := newWorld(t, 1, 3, 0, 1<<20).hosts[0]
	h.config.Founders = []ID{1, 20, 30}
	h.disk.State = []byte{5, 2, 0, 0} // term, vote, the base's term, and no snapshot
	h.restart()
	if got := h.replica.ballot; got != (ballot{5, 20}) {
		t.Errorf("got %+v", got)
	}
}

func TestASeatChangesHandsOnlyStepByStep(t *testing.T) {
	h := newWorld(t, 1, 3, 1, 1<<20).hosts[0]
	h.elect()
	r := h.replica
	expect := func(when string, want ID) {
		t.Helper()
		r.Replace(2, 4)
		if got := r.Members().Seats[2]; got != want {
			t.Fatalf("%s, the seat is %d's, and not %d's", when, got, want)
		}
	}
	hearOnly := func(from ID, index int) {
		for range 3 {
			r.Tick()
			h.take(from, Message{Type: Alive, Term: 1, Index: index})
		}
	}
	hearOnly(2, 0)
	expect("before the leader has committed in its term", 3)
	hearOnly(3, 1)
	expect("while its holder answers", 3)
	hearOnly(2, 1)
	r.followers[1].silence = 2
	expect("while the others would be no majority", 3)
	h.take(2, Message{Type: Alive, Term: 1, Index: 1})
	expect("once its holder is silent", 0)
	h.take(3, Message{Type: Appended, Term: 1, Index: 2})
	expect("while only the former holder has the vacancy", 0)
	hearOnly(2, 2)
	expect("once the vacancy is committed", 4)
}
