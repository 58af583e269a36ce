package cli_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A desk is where one user starts clusters and drives them. It has its own temporary files.
type desk struct {
	t         *testing.T
	work, tmp string
}

func newDesk(t *testing.T) desk {
	t.Parallel()
	// The name of a test would make the path of a socket too long.
	tmp, err := os.MkdirTemp("/tmp", "desk") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(tmp) })
	return desk{t, t.TempDir(), tmp}
}

func (d desk) sit(cmd *exec.Cmd) {
	cmd.Dir, cmd.Env = d.work, append(cmd.Environ(), "TMPDIR="+d.tmp, "LOSSYBENCH_CLUSTER=")
}

func (d desk) start(args ...string) *process { return startProcess(d.t, d.sit, args...) }

func (d desk) write(name, text string) string {
	if err := os.WriteFile(filepath.Join(d.work, name), []byte(text), 0o666); err != nil {
		d.t.Fatal(err)
	}
	return name
}

func (d desk) up(args ...string) *process {
	d.t.Helper()
	up := d.start(append([]string{"up", "--metrics-addr", "0"}, args...)...)
	up.awaitLog("the cluster is up")
	return up
}

// expect runs a command, whose two outputs together must match a pattern.
func (d desk) expect(status int, pattern string, args ...string) {
	d.t.Helper()
	p := d.start(args...)
	p.expectExit(status, "")
	if said := p.stdout.String() + p.stderr.String(); !regexp.MustCompile(pattern).MatchString(said) {
		d.t.Errorf("%q printed %q, want %s", args, said, pattern)
	}
}

// eventually is for what no event tells of. The limit only ends a test that has failed.
func (d desk) eventually(what string, holds func() bool) {
	d.t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(giveUp) {
			d.t.Fatal("gave up waiting until ", what)
		}
	}
}

func (d desk) isTidy() bool {
	left, err := os.ReadDir(d.tmp)
	return err == nil && len(left) == 0
}

// repeat runs the command that an ended cluster has printed.
func (d desk) repeat(up *process, more string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), "sh", "-c", up.awaitLog("to repeat them: (.*)")[1]+" "+more)
	d.sit(cmd)
	said, err := cmd.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", cmd, err, said)
	}
	return string(said)
}

func metric(up *process, pattern string) float64 {
	up.t.Helper()
	answer, err := http.Get(up.awaitLog(`metrics at (\S+)`)[1])
	if err != nil {
		up.t.Fatal(err)
	}
	defer answer.Body.Close()
	page, _ := io.ReadAll(answer.Body)
	found := regexp.MustCompile(`(?m)^lossybench_` + pattern + `.* (\S+)$`).FindSubmatch(page)
	if found == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(string(found[1]), 64)
	return value
}

func TestUpTakesFaultsAndPrintsThemAsASchedule(t *testing.T) {
	d := newDesk(t)
	file := d.write("sweep.yaml", "workload: bully\nnodes: [3, 5]\nnetwork: virtual\ndelay: 1ms\nloss: 1%\nburst: 2\ntrials: 50\nchaos: 5s\n"+
		"set: {suspect-after: 1s}\nfaults: [0s link 1-2 delay=2ms]\n")
	up := d.up(file, "--network", "userspace")
	up.awaitLog("2 cells, this is the first: nodes=3")
	up.awaitLog(`ready\+\S+ the leader is node 3`)

	d.expect(2, "no node 4 among 3", "fault", "crash 4")
	d.expect(2, "burst", "fault", "link 1-3 loss=90%")
	d.expect(1, "nothing to act on", "fault", "resume", "2")
	d.expect(125, "needs the kernel backend", "shell", "1", "--", "true")
	d.expect(0, `^ready\+\S+ partition 3\|1-2\n$`, "fault", "partition leader|rest")
	d.eventually("the metrics show the partition", func() bool { return metric(up, `packets_dropped_total.*fate="fault"`) > 0 })
	d.expect(0, `^ready\+\S+ heal\n$`, "fault", "heal")
	d.expect(0, `^1\n2\n3\nleader\n`, "__complete", "shell", "")

	up.signal(syscall.SIGINT)
	up.expectExit(0, "--only 0-bully-3-tcp/trial-0")
	schedule := up.stdout.String()
	if !regexp.MustCompile(`^faults:\n  - \S+ link 1\|2 delay=2ms\n  - ready\S+ partition 3\|1-2\n  - ready\S+ heal\n$`).MatchString(schedule) {
		t.Errorf("the schedule is\n%s", schedule)
	}
	d.expect(0, "Outage", "run", d.write("again.yaml", "workload: bully\nnodes: 3\nnetwork: sim\ndelay: 1ms\ntrials: 1\n"+schedule))
	if said := d.repeat(up, "--dry-run"); !strings.Contains(said, "trials: 1,") {
		t.Errorf("the command to repeat the faults printed\n%s", said)
	}
	if !d.isTidy() {
		t.Error("the cluster left files behind")
	}
}

func TestUpRefusesVirtualTime(t *testing.T) {
	newDesk(t).expect(2, "runs in real time", "up", "--workload", "ring", "--network", "virtual")
}

func TestSeveralClustersAskForAChoice(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts two clusters")
	}
	d := newDesk(t)
	ring := d.up("--workload", "ring", "--nodes", "2")
	bully := d.up("--workload", "bully", "--nodes", "3")
	d.expect(2, `(?s)2 clusters are up.*--cluster `+strconv.Itoa(ring.cmd.Process.Pid)+` +ring, 2 nodes`, "fault", "crash 1")
	d.expect(0, "crash 1", "fault", "--cluster", "ring", "crash 1")
	d.expect(0, "crash 3", "fault", "--cluster", strconv.Itoa(bully.cmd.Process.Pid), "crash 3")
	ring.signal(syscall.SIGTERM)
	ring.expectExit(0, "crash 1")
	d.expect(0, "restart 3", "fault", "restart dead")
}

// The file's load would be over before any fault, and the command that repeats them must make it long enough.
func TestUpKeepsALoadGoing(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs a load in real time")
	}
	d := newDesk(t)
	up := d.up(d.write("load.yaml", "workload: ftps\nnodes: 2\ndelay: 1ms\nset: {duration: 10ms, publish-rate: 100}\ntimeout: 50s\n"))
	for range 2 {
		before := metric(up, `messages_total.*type="data"`)
		d.eventually("the load has sent more", func() bool { return metric(up, `messages_total.*type="data"`) > before+20 })
	}
	d.expect(0, "pause 2 for 100ms", "fault", "pause 2 for 100ms")
	up.awaitLog("is over")
	up.signal(syscall.SIGINT)
	up.expectExit(0, "--set duration=")
	if said := d.repeat(up, "--network virtual"); !strings.Contains(said, "Outage") {
		t.Errorf("the command to repeat the faults printed\n%s", said)
	}
}
