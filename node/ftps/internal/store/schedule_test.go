package store

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/storage"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
)

func TestNoLineIsLostInSilenceUnderRandomFaults(t *testing.T) { runSchedules(t, 20) }

func TestSchedulesSoak(t *testing.T) {
	count, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK"))
	if err != nil {
		t.Skip("LOSSYBENCH_SOAK gives the number of seeds; `make soak` sets it")
	}
	runSchedules(t, count/20) // each is as long as twenty of the other simulations
}

// smallRetain is a few entries, so that the stores need each other's snapshots.
const smallRetain = 600

func runSchedules(t *testing.T, count int) {
	named := 0
	for seed := range uint64(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newCluster(t)
			c.finish()
			if seed%3 == 2 {
				c.config.Retain = smallRetain
				c.restartAll()
			}
			s := &schedule{cluster: c, random: rand.New(rand.NewPCG(seed, 0)), stores: []*testStore{c.a, c.b, c.c}, named: map[string]bool{}}
			s.seats = [3]int{c.a.Seat(), c.b.Seat(), c.c.Seat()}
			s.run()
			named += len(s.named)
		})
	}
	t.Logf("the stores named %d lost lines", named)
}

// A schedule is rounds of random faults, with an operator who does what the stores' messages
// say. In each round one store's disk may be spoiled, which is the most that three can outlast.
type schedule struct {
	*cluster
	random *rand.Rand
	stores []*testStore
	seats  [3]int
	down   [3]bool
	victim int
	backup storage.Image
	// publishers have one line each, and named holds the lines that a store reported lost.
	publishers []*testClient
	named      map[string]bool
	reported   bool
}

func (s *schedule) run() {
	for range 3 {
		s.victim = s.random.IntN(3)
		s.backup = s.stores[s.victim].backup()
		for range 4 + s.random.IntN(8) {
			s.publishLine()
			s.pass()
			s.strike()
		}
		s.recover()
	}
	s.await("the publishers' ends", func() bool { return !slices.ContainsFunc(s.publishers, func(p *testClient) bool { return !p.ended }) })
	s.recover()
	if s.config.Retain > smallRetain {
		s.judge()
	} else {
		s.count()
	}
}

// pass lets up to two timeouts pass, and mostly a few steps.
func (s *schedule) pass() {
	s.Network.Run(time.Duration(s.random.IntN(1+s.random.IntN(1+s.random.IntN(200)))) * time.Millisecond)
}

func (s *schedule) publishLine() *testClient {
	p := &testClient{empty: true}
	s.Start(node.ID(10+len(s.publishers)), p)
	p.reader.Close()
	p.writer.Publish(nil, fmt.Append(nil, len(s.publishers)))
	p.writer.Close()
	s.publishers = append(s.publishers, p)
	return p
}

func (s *schedule) kill(i int) {
	s.Kill(s.stores[i].id)
	s.down[i] = true
}

// boot leaves a disk that is refused at once to the operator.
func (s *schedule) boot(i int, disk storage.Image) {
	s.kill(i)
	if _, err := New(s.config, nil, (&testStore{disk: disk}).backup(), nil); err != nil {
		s.stores[i].failure = err
		return
	}
	s.stores[i], s.down[i] = s.start(s.stores[i].id, (&testStore{disk: disk}).backup()), false
	s.stores[i].syncTime = time.Duration(1+s.random.IntN(6)) * time.Millisecond
}

// reboot leaves a store that has failed, or has yet to replace another, as it is.
func (s *schedule) reboot(i int) {
	if store := s.stores[i]; store.failure == nil && store.Founded() {
		s.boot(i, store.disk)
	}
}

func (s *schedule) strike() {
	some, other := s.random.IntN(3), (s.victim+1+s.random.IntN(2))%3
	fault := s.random.IntN(12)
	s.Logf("%s: fault %d, with the victim %d, the other %d and some %d", s.Now(), fault, s.victim, other, some)
	switch fault {
	case 0, 1:
		s.kill(some)
	case 2, 3:
		s.reboot(some)
	case 4:
		for i := range s.stores {
			s.reboot(i)
		}
	case 5:
		s.backup = s.stores[s.victim].backup()
	case 6:
		s.boot(s.victim, s.backup)
	case 7:
		s.replaceVictim()
	case 8:
		s.Break(s.stores[s.victim].id, s.stores[other].id)
	case 9:
		s.startTwin(some)
	default:
		s.restoreUnseen(other)
	}
}

func (s *schedule) replaceVictim() {
	config := s.config
	config.Replaces = s.seats[s.victim]
	s.stores[s.victim], s.down[s.victim] = startStore(s.T, &s.Network, s.stores[s.victim].id, config, storage.Image{}), false
}

// startTwin copies a store that has just started. Either twin may stay, but not neither.
func (s *schedule) startTwin(i int) {
	s.recover()
	s.publishLine()
	s.kill(i)
	s.Network.Run(testnet.Hop) // no real network hands its last hello to a process that starts later
	s.reboot(i)
	original := s.stores[i]
	s.Pause(original.id, true)
	spare := 1 + 2 + 3 + 4 - s.stores[0].id - s.stores[1].id - s.stores[2].id
	twin := s.start(spare, original.backup())
	s.pass()
	s.Pause(original.id, false)
	s.await("a twin's failure", func() bool { return twin.failure != nil || original.failure != nil })
	if twin.failure == nil {
		s.stores[i], twin = twin, original
	}
	s.Kill(twin.id)
	s.Network.Run(soon / 10)
	if s.stores[i].failure != nil {
		s.Fatalf("both twins have stopped: %v; %v", s.stores[i].failure, twin.failure)
	}
}

// restoreUnseen has the third store miss a line, and then go on with an old copy.
func (s *schedule) restoreUnseen(witness int) {
	s.recover()
	third := 3 - witness - s.victim
	s.backup = s.stores[s.victim].backup()
	s.kill(third)
	if s.random.IntN(2) == 0 {
		s.reboot(s.random.IntN(3))
		s.kill(third)
	}
	p := s.publishLine()
	s.Until(time.Duration(s.random.IntN(100))*time.Millisecond, func() bool { return p.ended })
	s.kill(witness)
	s.boot(s.victim, s.backup)
	s.reboot(third)
}

func (s *schedule) recover() {
	s.Helper()
	for range 30 {
		for i := range s.stores {
			s.repair(i)
		}
		s.Network.Run(soon / 10)
		if s.whole() {
			return
		}
	}
	s.Fatalf("the stores do not recover: %+v %+v %+v", s.stores[0].status, s.stores[1].status, s.stores[2].status)
}

func (s *schedule) whole() bool {
	return slices.ContainsFunc(s.stores, (*testStore).leads) && !slices.ContainsFunc(s.stores, func(store *testStore) bool {
		return store.failure != nil || !store.seated() || !store.leads() && !store.replica.CaughtUp() || store.replica.Held() != s.stores[0].replica.Held()
	})
}

var lostLines = regexp.MustCompile(`lack lines (\d+) to (\d+)`)

func (s *schedule) repair(i int) {
	switch store := s.stores[i]; {
	case store.failure == nil && !s.down[i]:
	case store.failure == nil && store.Founded():
		s.reboot(i)
	case store.failure != nil && strings.Contains(store.failure.Error(), "--accept-loss"):
		s.Log(i, store.failure)
		s.reported = true
		match := lostLines.FindStringSubmatch(store.failure.Error())
		if match != nil && s.config.Retain > smallRetain {
			first, _ := strconv.Atoi(match[1])
			last, _ := strconv.Atoi(match[2])
			for _, line := range s.lines(store)[first-1 : last] {
				s.named[line] = true
			}
		}
		s.stores[i], s.down[i] = s.acceptLoss(store), false
	case i == s.victim:
		s.Log(i, store.failure)
		s.replaceVictim()
	default:
		s.Fatalf("store %d has a sound disk, and has failed: %v", i, store.failure)
	}
}

func (s *schedule) lines(store *testStore) (lines []string) {
	archive, err := ReadArchive(store.backup())
	if err != nil {
		s.Fatal(err)
	}
	for payload := range archive.Payloads("t") {
		lines = append(lines, string(payload))
	}
	return lines
}

// count judges a log that has discarded its lines.
func (s *schedule) count() {
	want := s.client.stored + len(s.publishers)
	failed := slices.ContainsFunc(s.publishers, func(p *testClient) bool { return p.failure != nil })
	for _, store := range s.stores {
		got := store.current.topics["t"].next - 1
		if got > want || got < want && !failed && !s.reported || !maps.Equal(store.current.sessions, s.stores[0].current.sessions) {
			s.Fatalf("a store has %d of %d lines, or other publishers than the first", got, want)
		}
	}
}

func (s *schedule) judge() {
	log := s.lines(s.stores[0])
	for _, store := range s.stores[1:] {
		if got := s.lines(store); !slices.Equal(got, log) {
			s.Fatalf("one store has %q, and another %q", log, got)
		}
	}
	for i, p := range s.publishers {
		line := fmt.Sprint(i)
		first := slices.Index(log, line)
		switch {
		case p.failure != nil && !errors.Is(p.failure, durable.ErrLost):
			s.Errorf("publisher %d has failed: %v", i, p.failure)
		case slices.Contains(log[first+1:], line):
			s.Errorf("line %d is doubled", i)
		case first < 0 && p.failure == nil && !s.named[line]:
			s.Errorf("line %d was acknowledged and is lost, and no store has named it", i)
		}
	}
}
