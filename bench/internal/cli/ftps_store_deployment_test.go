package cli_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A deployment is a server and three stores, with an operator who repairs it.
type deployment struct {
	*ftpsSystem
	serverArgs []string
	stores     []*keptStore
	// forked says that a store has reported a loss, and named holds the lines of those reports.
	forked bool
	named  map[string]bool
	// refusals counts the folders that were found to be old copies.
	refusals, replaced int
}

// A keptStore is one seat, over all its processes and folders.
type keptStore struct {
	*process
	system            *ftpsSystem
	seat, dir, backup string
	// spoiled says that its folder was wiped or replaced by a copy.
	spoiled, stopped bool
}

func startDeployment(t *testing.T, serverKeepsData bool) *deployment {
	d := &deployment{
		ftpsSystem: &ftpsSystem{t: t, gossip: startFTPS(t, nil, "gossip", "--listen", "localhost:0")},
		serverArgs: []string{"server", "--servers", "1"}, named: map[string]bool{},
	}
	if serverKeepsData {
		d.serverArgs = append(d.serverArgs, "--data", t.TempDir())
	}
	d.servers = append(d.servers, d.start(nil, d.serverArgs...))
	for range 3 {
		s := &keptStore{system: d.ftpsSystem, dir: t.TempDir(), backup: t.TempDir()}
		s.start()
		d.stores = append(d.stores, s)
	}
	for _, s := range d.stores {
		s.seat = s.awaitLog(`keeping the log as store (\d)`)[1]
	}
	d.servers[0].awaitLog("are in the log")
	return d
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

func (s *keptStore) start(args ...string) {
	s.process, s.stopped = s.system.start(nil, append([]string{"store", "--data", s.dir}, args...)...), false
}

// pause may come just after the store has ended by itself.
func (s *keptStore) pause(stopped bool) {
	signal := syscall.SIGCONT
	if stopped {
		signal = syscall.SIGSTOP
	}
	s.stopped = s.cmd.Process.Signal(signal) == nil && stopped
}

func (s *keptStore) copyFolder(to, from string) {
	s.t.Helper()
	if err := os.RemoveAll(to); err != nil {
		s.t.Fatal(err)
	}
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		s.t.Fatal(err)
	}
}

// backUp copies the folder of a store that may be running, as a snapshot of its disk would.
func (s *keptStore) backUp() {
	stopped := s.stopped
	s.pause(true)
	defer s.pause(stopped)
	for try := 0; os.RemoveAll(s.backup) != nil || os.CopyFS(s.backup, os.DirFS(s.dir)) != nil; try++ {
		if try > 3 { // a file was renamed before the signal took effect
			s.t.Fatal("cannot copy", s.dir)
		}
	}
}

func (s *keptStore) restore(from string, args ...string) {
	s.kill()
	s.copyFolder(s.dir, from)
	s.spoiled = true
	s.start(args...)
}

func (s *keptStore) replace() { s.restore(s.t.TempDir(), "--replace", s.seat) }

func (s *ftpsSystem) status() string {
	p := s.start(nil, "status")
	<-p.ended
	return p.stdout.String()
}

func (s *ftpsSystem) expectStatus(pattern string) {
	s.t.Helper()
	if got := s.status(); !regexp.MustCompile(pattern).MatchString(got) {
		s.t.Fatalf("the status lacks %s:\n%s", pattern, got)
	}
}

func dump(t *testing.T, dir string, topic ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "lossybench", append([]string{"ftps", "dump", "--data", dir}, topic...)...).Output()
	if err != nil {
		t.Fatalf("dump of %s: %v", dir, err)
	}
	return string(out)
}

var (
	workingStore = regexp.MustCompile(`(?m)^\d +(leader|follower) +\S+ +\d+ +(\d+) `)
	lossNumber   = regexp.MustCompile(`--accept-loss (\d+)`)
	lostLines    = regexp.MustCompile(`lack lines (\d+) to (\d+) of topic "news"`)
)

// progress returns the entries of the leader and of the store that is furthest behind,
// or zeros unless all three work.
func progress(status string) (leader, least int) {
	rows := workingStore.FindAllStringSubmatch(status, -1)
	if len(rows) < 3 {
		return 0, 0
	}
	least = math.MaxInt
	for _, row := range rows {
		entries, _ := strconv.Atoi(row[2])
		least = min(least, entries)
		if row[1] == "leader" {
			leader = entries
		}
	}
	return leader, least
}

// recover does what the stores' messages say, until all three have come as far as
// their leader had a moment before.
func (d *deployment) recover() {
	d.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for goal := 0; ; {
		for _, s := range d.stores {
			s.pause(false)
			if !s.running() {
				d.repair(s)
				goal = 0
			}
		}
		status := d.status()
		leader, least := progress(status)
		if goal > 0 && least >= goal {
			break
		}
		if goal == 0 || leader < goal {
			goal = leader
		}
		if time.Now().After(deadline) {
			d.t.Fatalf("the stores do not recover:\n%s\n%s\n%s\n%s", status, &d.stores[0].stderr, &d.stores[1].stderr, &d.stores[2].stderr)
		}
	}
	for _, s := range d.stores {
		s.spoiled = false
	}
}

func (d *deployment) repair(s *keptStore) {
	d.t.Helper()
	log := s.stderr.String()
	switch {
	case s.cmd.ProcessState.ExitCode() < 0: // it was killed
		s.start()
	case strings.Contains(log, "the other stores lack"):
		d.noteLoss(s, lostLines.FindStringSubmatch(log))
		s.start("--accept-loss", lossNumber.FindStringSubmatch(log)[1])
	case s.spoiled && s.cmd.ProcessState.ExitCode() == 1:
		d.refusals += strings.Count(log, "is an old copy")
		d.replaced++
		s.replace()
	default:
		d.t.Fatalf("a store with a sound folder has failed:\n%s", log)
	}
}

func (d *deployment) noteLoss(s *keptStore, match []string) {
	d.forked = true
	if match == nil {
		return
	}
	first, _ := strconv.Atoi(match[1])
	last, _ := strconv.Atoi(match[2])
	for _, line := range strings.Split(dump(d.t, s.dir, "news"), "\n")[first-1 : last] {
		d.named[line] = true
	}
}

// A steadyPublisher publishes numbered lines until it is finished.
type steadyPublisher struct {
	*process
	stop  chan struct{}
	count chan int
}

func (s *ftpsSystem) publishSteadily(prefix string) *steadyPublisher {
	process, keyboard := s.typist("news", "--qos", "durable")
	p := &steadyPublisher{process, make(chan struct{}), make(chan int, 1)}
	go func() {
		defer keyboard.Close()
		for count := 0; ; count++ {
			select {
			case <-time.After(40 * time.Millisecond):
				fmt.Fprintln(keyboard, prefix, count)
				continue
			case <-p.stop:
			case <-p.ended:
			}
			p.count <- count
			return
		}
	}()
	return p
}

// finish returns the number of lines.
func (p *steadyPublisher) finish() int {
	close(p.stop)
	return <-p.count
}

func TestEachStoreIsReplacedInTurnUnderLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several timeouts")
	}
	t.Parallel()
	d := startDeployment(t, true)
	publisher, live := d.publishSteadily("line"), d.start(nil, "sub", "news", "--wait", "--from", "start")
	for _, s := range d.stores {
		s.replace()
		s.awaitLog("keeping the log as store " + s.seat)
	}
	want := numbered("line", publisher.finish())
	publisher.expectExit(0, "")
	live.expectOutput(want)
	d.recover()
	for _, s := range d.stores {
		s.kill()
		if got := dump(t, s.dir, "news"); got != want {
			t.Errorf("store %s has %d of %d bytes", s.seat, len(got), len(want))
		}
	}
	d.start(nil, "store", "--data", d.stores[0].dir, "--replace", d.stores[1].seat).expectExit(1, "takes an empty folder")
}
