package cli_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
)

// A transcript is a process's output, which a test can wait on.
type transcript struct {
	mu    sync.Mutex
	text  bytes.Buffer
	grown chan struct{}
}

func (o *transcript) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.grown <- struct{}{}:
	default:
	}
	return o.text.Write(data)
}

func (o *transcript) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A process is a lossybench that runs beside the test.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	address        string
	stdout, stderr transcript
	ended          chan struct{}
}

func startFTPS(t *testing.T, stdin io.Reader, args ...string) *process {
	t.Helper()
	p := startProcess(t, func(cmd *exec.Cmd) { cmd.Stdin = stdin }, append([]string{"ftps"}, args...)...)
	p.address = p.awaitLog(`listening on (127\.0\.0\.1:\d+)\n`)[1]
	return p
}

func startProcess(t *testing.T, adjust func(*exec.Cmd), args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	p := &process{t: t, cmd: exec.CommandContext(ctx, "lossybench", args...), ended: make(chan struct{})}
	p.stdout.grown, p.stderr.grown = make(chan struct{}, 1), make(chan struct{}, 1)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	adjust(p.cmd)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // expectExit reads the status
		close(p.ended)
	}()
	t.Cleanup(func() {
		cancel()
		<-p.ended
	})
	return p
}

func (p *process) await(o *transcript, what string, done func(string) bool) {
	p.t.Helper()
	for !done(o.String()) {
		select {
		case <-o.grown:
		case <-p.ended:
			if !done(o.String()) {
				p.t.Fatalf("%s ended before %s:\n%s", p.cmd.Args[1:], what, &p.stderr)
			}
		}
	}
}

func (p *process) awaitLog(pattern string) []string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	p.await(&p.stderr, pattern, wanted.MatchString)
	return wanted.FindStringSubmatch(p.stderr.String())
}

func (p *process) expectOutput(want string) {
	p.t.Helper()
	p.await(&p.stdout, "printing all", func(got string) bool { return len(got) >= len(want) })
	if got := p.stdout.String(); got != want {
		p.t.Fatalf("%s printed %d bytes, %.80q; want %d, %.80q", p.cmd.Args[1:], len(got), got, len(want), want)
	}
}

func (p *process) expectExit(status int, message string) {
	p.t.Helper()
	<-p.ended
	if got := p.cmd.ProcessState.ExitCode(); got != status || !strings.Contains(p.stderr.String(), message) {
		p.t.Fatalf("%s: exit status %d, want %d and %q:\n%s", p.cmd.Args[1:], got, status, message, &p.stderr)
	}
}

func (p *process) signal(s syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(s); err != nil {
		p.t.Fatal(err)
	}
	// On a busy machine, some of its threads run on for a while.
	for stopping := s == syscall.SIGSTOP; stopping; {
		_, err := syscall.Wait4(p.cmd.Process.Pid, nil, syscall.WUNTRACED, nil)
		if stopping = errors.Is(err, syscall.EINTR); err != nil && !stopping {
			p.t.Fatal(err)
		}
	}
}

// An ftpsSystem is a gossip service and its servers, which are serving.
type ftpsSystem struct {
	t       *testing.T
	gossip  *process
	servers []*process
}

func startFTPSSystem(t *testing.T, servers int) *ftpsSystem {
	t.Parallel()
	s := &ftpsSystem{t: t, gossip: startFTPS(t, nil, "gossip", "--listen", "localhost:0")}
	for range servers {
		s.servers = append(s.servers, s.start(nil, "server", "--servers", fmt.Sprint(servers)))
	}
	for _, server := range s.servers {
		server.awaitLog("serving")
	}
	return s
}

func (s *ftpsSystem) start(stdin io.Reader, args ...string) *process {
	s.t.Helper()
	return startFTPS(s.t, stdin, append(args, "--gossip", s.gossip.address)...)
}

func (s *ftpsSystem) publish(lines string, args ...string) *process {
	s.t.Helper()
	return s.start(strings.NewReader(lines), append([]string{"pub"}, args...)...)
}

// typist starts a publisher whose input stays open.
func (s *ftpsSystem) typist(args ...string) (*process, *os.File) {
	s.t.Helper()
	stdin, keyboard, err := os.Pipe()
	if err != nil {
		s.t.Fatal(err)
	}
	defer stdin.Close()
	s.t.Cleanup(func() { keyboard.Close() })
	return s.start(stdin, append([]string{"pub"}, args...)...), keyboard
}

func numbered(prefix string, count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, prefix, i)
	}
	return lines.String()
}

func TestFTPSCarriesLinesIntact(t *testing.T) {
	s := startFTPSSystem(t, 1)
	s.start(nil, "sub", "news").expectExit(1, `topic "news": no publisher has announced it`)

	early := s.start(nil, "sub", "news", "sport", "news", "--wait")
	largest := strings.Repeat("x", 1<<20)
	lines := "\n  spaces \r\n\x00\xff%s ação\n" + strings.Repeat(largest+"\n", 6) + numbered("n", 20000) + largest
	pub := s.publish(lines, "news", "--subscribers", "2")
	pub.awaitLog("waiting for subscribers")
	late := s.start(nil, "sub", "news")
	pub.expectExit(0, "")
	late.expectOutput(lines + "\n")
	late.awaitLog(`view \d+ of group 1: .*` + pub.address)

	s.publish("", "news", "--qos", "sv+ot").expectExit(1, `another QoS, "sv"`)
	s.publish("goal\n"+largest+"x\nlost\n", "sport", "--subscribers", "1").expectExit(1, "line 2: the payload is larger than the limit of 1 MiB")
	early.signal(syscall.SIGINT)
	early.expectExit(130, `subscribed to "sport"`)
	early.expectOutput(lines + "\ngoal\n")
	late.expectOutput(lines + "\n")
}

func TestFTPSOrdersConcurrentPublishers(t *testing.T) {
	s := startFTPSSystem(t, 1)
	first, second := s.start(nil, "sub", "t", "--wait"), s.start(nil, "sub", "t", "--wait")
	a, keyboardA := s.typist("t", "--qos", "sv+ot", "--subscribers", "2")
	b, keyboardB := s.typist("t", "--qos", "sv+ot", "--subscribers", "2")
	const count = 2000
	for i := range count {
		fmt.Fprintln(keyboardA, "a", i)
		fmt.Fprintln(keyboardB, "b", i)
	}
	keyboardA.Close()
	keyboardB.Close()
	a.expectExit(0, "")
	b.expectExit(0, "")
	first.await(&first.stdout, "printing all", func(got string) bool { return strings.Count(got, "\n") == 2*count })
	second.expectOutput(first.stdout.String())
}

func TestFTPSOutlivesItsServers(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several real timeouts")
	}
	s := startFTPSSystem(t, 3)
	pub, keyboard := s.typist("old", "--subscribers", "1")
	pub.awaitLog("announced")

	coordinator := s.servers[0].awaitLog(`of the servers: (\S+) \S+ \S+\n`)[1]
	s.servers[slices.IndexFunc(s.servers, func(p *process) bool { return p.address == coordinator })].signal(syscall.SIGKILL)
	sub := s.start(nil, "sub", "old")
	s.publish("", "new").expectExit(0, `announced "new" in group 2`)
	fmt.Fprintln(keyboard, "two servers")
	sub.expectOutput("two servers\n")

	for _, server := range s.servers {
		if server.address != coordinator {
			server.signal(syscall.SIGKILL)
		}
	}
	s.start(nil, "sub", "old").expectExit(1, "no server answers")
	s.gossip.signal(syscall.SIGKILL)
	fmt.Fprintln(keyboard, "none")
	keyboard.Close()
	pub.expectExit(0, "")
	sub.expectOutput("two servers\nnone\n")
}

func TestFTPSEvictsAStoppedSubscriberAndTellsIt(t *testing.T) {
	s := startFTPSSystem(t, 1)
	awake, stopped := s.start(nil, "sub", "t", "--wait"), s.start(nil, "sub", "t", "--wait")
	pub, keyboard := s.typist("t", "--subscribers", "2")
	fmt.Fprintln(keyboard, "before")
	stopped.expectOutput("before\n")
	stopped.signal(syscall.SIGSTOP)

	twoWindows := numbered(strings.Repeat("x", 8<<10), 1024)
	fmt.Fprint(keyboard, twoWindows)
	keyboard.Close()
	pub.expectExit(1, "of 1025 lines were not confirmed by the subscriber at "+stopped.address)
	awake.expectOutput("before\n" + twoWindows)
	stopped.signal(syscall.SIGCONT)
	stopped.expectExit(1, "this subscriber was evicted")
}

// impatientQoS returns a file for a QoS with the shortest evict-after that counts by hand, 4 s.
func impatientQoS(t *testing.T) string {
	t.Helper()
	text := `<qos name="impatient">`
	for layer := range strings.FieldsSeq("FTPSClient TopicFilter VSync Leave Stable Heal Inter Intra Suspect GossipOut GroupBottom TcpComplete") {
		text += `<layer name="` + layer + `"/>`
	}
	path := filepath.Join(t.TempDir(), "impatient.xml")
	if err := os.WriteFile(path, []byte(strings.Replace(text, `"Stable"`, `"Stable" evict-after="4s"`, 1)+"</qos>"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFTPSAnEvictedPublisherLosesNoLine(t *testing.T) {
	s := startFTPSSystem(t, 1)
	sub := s.start(nil, "sub", "t", "--wait")
	pub, keyboard := s.typist("t", "--subscribers", "1")
	fmt.Fprintln(keyboard, "before")
	sub.expectOutput("before\n")
	pub.signal(syscall.SIGSTOP)
	waiting := numbered("n", 5000)
	fmt.Fprint(keyboard, waiting)
	keyboard.Close()
	sub.awaitLog("lost the publisher at " + pub.address + " after its line 1")
	pub.signal(syscall.SIGCONT)
	pub.expectExit(0, "evicted from group 1")
	sub.expectOutput("before\n" + waiting)
}

func TestFTPSAPublisherThatCannotMergeBackCountsItsLines(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several real timeouts")
	}
	s := startFTPSSystem(t, 1)
	sub := s.start(nil, "sub", "t", "--wait")
	pub, keyboard := s.typist("t", "--subscribers", "1", "--qos", impatientQoS(t))
	fmt.Fprintln(keyboard, "before")
	sub.expectOutput("before\n")
	pub.signal(syscall.SIGSTOP)
	fmt.Fprint(keyboard, numbered("n", 100))
	sub.awaitLog("lost the publisher")
	// The notice of eviction may still be in the subscriber's hands, so it must end in good order.
	sub.signal(syscall.SIGINT)
	sub.expectExit(130, "")
	pub.signal(syscall.SIGCONT)
	pub.expectExit(1, "could not merge back within evict-after")
	pub.awaitLog(`: 10[01] of the 101 lines read were not confirmed`)
}

func TestFTPSASlowReaderHoldsThePublisherBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several real timeouts")
	}
	s := startFTPSSystem(t, 1)
	patient, impatient := s.start(nil, "sub", "patient", "--wait"), s.start(nil, "sub", "impatient", "--wait")
	// A transcript that is locked reads nothing from its pipe.
	patient.stdout.mu.Lock()
	impatient.stdout.mu.Lock()
	lines := numbered(strings.Repeat("x", 30), 200_000)
	held := s.publish(lines, "patient", "--subscribers", "1")
	held.awaitLog("announced")
	// This takes two suspicion timeouts.
	refused := s.publish(lines, "impatient", "--subscribers", "1", "--qos", impatientQoS(t))
	<-refused.ended
	patient.stdout.mu.Unlock()
	impatient.stdout.mu.Unlock()

	held.expectExit(0, "")
	patient.expectOutput(lines)
	refused.expectExit(1, "of 200000 lines were not confirmed by the subscriber at "+impatient.address)
	impatient.expectExit(1, "this subscriber was evicted")
	if got := impatient.stdout.String(); got == "" || !strings.HasPrefix(lines, got) {
		t.Errorf("the evicted subscriber printed %d bytes, which do not start the input", len(got))
	}
}

func TestFTPSTopicsOutliveARestartOfTheOnlyServer(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several real timeouts")
	}
	s := startFTPSSystem(t, 1)
	s.publish("", "first").expectExit(0, "in group 1")
	sub, late := s.start(nil, "sub", "t", "--wait"), s.start(nil, "sub", "u", "--wait")
	s.publish("before\n", "t", "--subscribers", "1").expectExit(0, "in group 2")
	s.publish("", "u", "--subscribers", "1").expectExit(0, "in group 3")

	late.signal(syscall.SIGSTOP)
	s.servers[0].signal(syscall.SIGKILL)
	s.start(nil, "server", "--servers", "1").awaitLog("serving")
	s.publish("after\n", "t").expectExit(0, "in group 2")
	sub.expectOutput("before\nafter\n")

	s.publish("", "u").expectExit(0, "in group 1")
	late.signal(syscall.SIGCONT)
	late.expectExit(1, `topic "u": the servers restarted`)
}

// strangersBytes gives its own address in each hello, and its messages break
// off before they can name another, so that no answer goes to anyone else.
func strangersBytes(self net.Listener, gossip string) [][]byte {
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	hello := binary.BigEndian.AppendUint64([]byte("LSB\x01\x02"), uint64(eventloop.IDOf(self.Addr().(*net.TCPAddr).AddrPort())))
	hello = append(hello, make([]byte, 20)...)
	hello = slices.Clip(binary.BigEndian.AppendUint64(hello, uint64(eventloop.IDOf(netip.MustParseAddrPort(gossip)))))
	malformed := hello
	for kind := range 256 {
		for _, body := range [][]byte{nil, {0}, {0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0x7f}, bytes.Repeat([]byte{0xff}, 100)} {
			malformed = binary.BigEndian.AppendUint32(malformed, uint32(4+len(body)))
			malformed = append(append(malformed, 0, 0, 1, byte(kind), 0, 0), body...)
		}
	}
	return [][]byte{
		nil, []byte("GET / HTTP/1.1\r\n\r\n"), noise, hello[:10], malformed,
		append(hello, 0x7f, 0xff, 0xff, 0xff, 0, 0), // a frame of 2 GiB
		append(hello, 0, 0x20, 0, 0, 0, 0, 1),       // the start of one of 2 MiB
	}
}

func TestFTPSShrugsOffStrangers(t *testing.T) {
	s := startFTPSSystem(t, 1)
	sub := s.start(nil, "sub", "t", "--wait")
	pub, keyboard := s.typist("t", "--subscribers", "1")
	sub.awaitLog("subscribed")

	self, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer self.Close()
	greeted := 0
	for _, p := range []*process{s.gossip, s.servers[0], sub, pub} {
		for _, data := range strangersBytes(self, s.gossip.address) {
			conn, err := net.Dial("tcp4", p.address)
			if err != nil {
				t.Fatalf("%v\n%s", err, &p.stderr)
			}
			// The process may hang up at any point.
			_, _ = conn.Write(data)
			_ = conn.(*net.TCPConn).CloseWrite()
			if answer, _ := io.ReadAll(conn); bytes.HasPrefix(answer, []byte("LSB\x01\x02")) {
				greeted++
			}
			conn.Close()
		}
	}
	if greeted == 0 {
		t.Error("no hello was accepted, so no message reached a decoder")
	}

	fmt.Fprintln(keyboard, "still here")
	keyboard.Close()
	pub.expectExit(0, "")
	s.publish("and again\n", "t", "--subscribers", "1").expectExit(0, "")
	sub.expectOutput("still here\nand again\n")
}
