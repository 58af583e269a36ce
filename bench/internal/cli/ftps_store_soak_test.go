package cli_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/seed"
)

func TestStoresUnderRandomFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a hundred processes")
	}
	runSchedules(t, 2)
}

func TestStoresSoak(t *testing.T) {
	schedules, err := strconv.Atoi(os.Getenv("LOSSYBENCH_SOAK"))
	if err != nil {
		t.Skip("LOSSYBENCH_SOAK gives the number of schedules; `make soak` sets it")
	}
	runSchedules(t, schedules)
}

func runSchedules(t *testing.T, count int) {
	t.Parallel()
	for number := range uint64(count) {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			t.Parallel()
			t.Logf("replay: LOSSYBENCH_SOAK=%d go test ./bench/internal/cli -run 'TestStoresSoak/^%d$'", number+1, number)
			s := &schedule{random: seed.Rand(number, "stores by hand")}
			s.deployment = startDeployment(t, number%2 == 0)
			s.run()
		})
	}
}

// A schedule is two rounds of random faults under load. In each round one store's folder
// may be spoiled, which is the most that three stores can outlast.
type schedule struct {
	*deployment
	random *rand.Rand
	pubs   []publication
}

// A publication is one `pub`, whose lines are its place in the list and a count.
type publication struct {
	*process
	lines int
}

func (s *schedule) run() {
	live := s.start(nil, "sub", "news", "--wait", "--from", "start", "--name", "live")
	s.pubs = append(s.pubs, publication{})
	steady := s.publishSteadily("0")
	for _, store := range s.stores {
		store.backUp()
	}
	for range 2 {
		victim := s.random.IntN(3)
		for range 4 + s.random.IntN(6) {
			s.publishSome()
			time.Sleep(time.Duration(s.random.IntN(1+s.random.IntN(600))) * time.Millisecond) // the schedule's own pace
			s.strike(s.stores[victim], s.stores[(victim+1+s.random.IntN(2))%3])
		}
		s.recover()
	}
	s.pubs[0] = publication{steady.process, steady.finish()}
	for _, p := range s.pubs {
		<-p.ended
	}
	s.publish("end\n", "news", "--qos", "durable").expectExit(0, "")
	s.recover()
	s.judge(live)
}

func (s *schedule) publishSome() *process {
	lines := 1 + s.random.IntN(20)
	p := s.publish(numbered(fmt.Sprint(len(s.pubs)), lines), "news", "--qos", "durable", "--in-flight", fmt.Sprint(s.random.IntN(3)))
	s.pubs = append(s.pubs, publication{p, lines})
	return p
}

func (s *schedule) strike(victim, other *keptStore) {
	some := s.stores[s.random.IntN(3)]
	faults := []struct {
		name   string
		weight int
		do     func()
	}{
		{"kill", 3, some.kill},
		{"restart", 3, func() { s.restart(some) }},
		{"restart all", 2, func() { s.restart(s.stores...) }},
		{"stop or resume", 3, func() { some.pause(!some.stopped) }},
		{"back up", 2, victim.backUp},
		{"restore", 2, func() { victim.restore(victim.backup) }},
		{"restore while its witness is down", 1, func() { s.restoreUnseen(victim, other) }},
		{"wipe", 1, func() { victim.restore(s.t.TempDir()) }},
		{"replace", 2, victim.replace},
		{"copy another's folder", 1, func() { s.copyOver(victim, other) }},
		{"restart the server", 1, s.restartServer},
		{"stray", 1, s.startStray},
	}
	var lots []int
	for i, f := range faults {
		for range f.weight {
			lots = append(lots, i)
		}
	}
	f := faults[lots[s.random.IntN(len(lots))]]
	s.t.Logf("%s (victim %s, other %s, some %s)", f.name, victim.seat, other.seat, some.seat)
	f.do()
}

// restart leaves a store that has failed to the operator, who must read its message.
func (s *schedule) restart(stores ...*keptStore) {
	for _, store := range stores {
		store.kill()
	}
	for _, store := range stores {
		if store.cmd.ProcessState.ExitCode() < 0 {
			store.start()
		}
	}
}

// restoreUnseen has the third store miss some lines, and then go on with an old copy.
func (s *schedule) restoreUnseen(victim, witness *keptStore) {
	s.recover()
	victim.backUp()
	var third *keptStore
	for _, store := range s.stores {
		if store != victim && store != witness {
			third = store
		}
	}
	third.kill()
	<-s.publishSome().ended
	witness.kill()
	victim.restore(victim.backup)
	third.start()
	select {
	case <-s.publishSome().ended:
	case <-victim.ended:
	}
}

// copyOver starts a copy of a store that has only just started. A copy that stores a line
// before the two have met has become the store, so either may stay.
func (s *schedule) copyOver(victim, other *keptStore) {
	s.restart(other)
	if !other.running() {
		return
	}
	other.backUp()
	victim.restore(other.backup)
	select {
	case <-victim.ended:
		victim.expectExit(1, "")
	case <-other.ended:
		other.expectExit(1, "")
		if strings.Contains(other.stderr.String(), "this folder is") {
			victim.kill()
			other.copyFolder(other.dir, victim.dir)
			other.start()
		}
	case <-time.After(time.Minute):
		s.t.Fatal("a store and its copy both go on")
	}
	victim.restore(s.t.TempDir())
}

func (s *schedule) restartServer() {
	s.servers[0].kill()
	s.servers[0] = s.start(nil, s.serverArgs...)
}

// startStray needs a server with a folder, since nobody else may be there to know the log.
func (s *schedule) startStray() {
	if len(s.serverArgs) > 3 {
		s.start(nil, "store", "--stores", "1", "--data", s.t.TempDir())
	}
}

// judge wants each publisher's lines once and in order, and all of them if it exited
// with status 0. Only a line that a store has named as lost may be missing then.
func (s *schedule) judge(live *process) {
	t, ended := s.t, func(got string) bool { return strings.HasSuffix(got, "end\n") }
	replay := s.start(nil, "sub", "news", "--from", "start")
	replay.await(&replay.stdout, "the last line", ended)
	log := replay.stdout.String()

	next, stored := make([]int, len(s.pubs)), map[string]bool{}
	for line := range strings.Lines(strings.TrimSuffix(log, "end\n")) {
		var pub, number int
		if _, err := fmt.Sscan(line, &pub, &number); err != nil || number < next[pub] {
			t.Fatalf("the line %q is altered, doubled or out of order", line)
		}
		next[pub], stored[strings.TrimSpace(line)] = number+1, true
	}
	acknowledged, lost, failed := 0, 0, 0
	for i, p := range s.pubs {
		due := p.lines
		if p.cmd.ProcessState.ExitCode() != 0 {
			due, failed = next[i], failed+1
			if !strings.Contains(p.stderr.String(), "restored from an old copy") {
				t.Errorf("a publisher has failed, and not because of a loss:\n%s", &p.stderr)
			}
		}
		for number := range due {
			line := fmt.Sprint(i, " ", number)
			acknowledged++
			if !stored[line] {
				lost++
			}
			if !stored[line] && !s.named[line] && p.cmd.ProcessState.ExitCode() == 0 {
				t.Fatalf("the line %q was acknowledged and is lost, and no store has named it; %d folders were refused", line, s.refusals)
			}
		}
	}
	if !s.forked && failed == 0 {
		live.expectOutput(log)
	}
	for _, store := range s.stores {
		store.kill()
		if got := dump(t, store.dir, "news"); got != log {
			t.Errorf("store %s has %d bytes, which differ from the log's %d", store.seat, len(got), len(log))
		}
	}
	t.Logf("acknowledged %d, lost and named %d, failed publishers %d, old copies refused %d, repairs %d", acknowledged, lost, failed, s.refusals, s.replaced)
}
