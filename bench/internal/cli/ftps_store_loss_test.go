package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestASubscriberThatWaitedForATopicIsToldWhatIsGone(t *testing.T) {
	t.Parallel()
	s, _ := startDurableSystem(t, t.TempDir(), 1, "--retain", "8KiB")
	s.publish("", "ready").expectExit(0, "")
	// Requests are answered in order, so it is waiting for news once it has the other topic.
	sub := s.start(nil, "sub", "news", "ready", "--wait")
	sub.awaitLog(`subscribed to "ready"`)
	sub.signal(syscall.SIGSTOP)
	s.publish(strings.Repeat(strings.Repeat("x", 5000)+"\n", 3), "news", "--qos", "durable", "--in-flight", "1").expectExit(0, "")
	sub.signal(syscall.SIGCONT)
	sub.expectExit(1, "no longer have lines 1 to 2")
}

func TestAStrayStoreIsRefusedAndGetsNoLine(t *testing.T) {
	t.Parallel()
	dir, elsewhere := t.TempDir(), t.TempDir()
	other, strays := startDurableSystem(t, elsewhere, 1)
	other.publish("stray\n", "news", "--qos", "durable").expectExit(0, "")
	strays[0].kill()

	s, stores := startDurableSystem(t, dir, 3)
	s.publish("1\n", "news", "--qos", "durable").expectExit(0, "")
	s.start(nil, "store", "--stores", "1", "--data", t.TempDir()).expectExit(1, "this store's data is not")
	stray := s.start(nil, "store", "--stores", "1", "--data", filepath.Join(elsewhere, "0"))
	want := "1\n"
	for line := range strings.Lines(numbered("line", 5)) {
		s.publish(line, "news", "--qos", "durable").expectExit(0, "")
		want += line
	}
	stray.expectExit(1, "the servers use the log")

	// Three stores in the wrong directory, while the right ones are down.
	for _, store := range stores {
		store.kill()
	}
	late := s.publish("late\n", "news", "--qos", "durable")
	for _, wrong := range s.startStores(t.TempDir(), 3) {
		wrong.expectExit(1, "the servers use the log")
	}
	s.startStores(dir, 3)
	late.expectExit(0, "")
	s.start(nil, "sub", "news", "--from", "start").expectOutput(want + "late\n")
}

func TestAServerWithoutAFolderAsksTheStoresWhichTopicsAreDurable(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several timeouts")
	}
	s, dir := startFTPSSystem(t, 1), t.TempDir()
	store := s.startStores(dir, 1)[0]
	s.publish("one\n", "news", "--qos", "durable").expectExit(0, "")
	s.servers[0].kill()
	server := s.start(nil, "server", "--servers", "1")
	plain, sub := s.publish("lost\n", "news"), s.start(nil, "sub", "news", "--from", "start")
	plain.expectExit(1, `another QoS, "durable"`)
	sub.expectOutput("one\n")

	// With no store to ask, the topic is given away until one returns.
	for _, p := range []*process{sub, server, store, s.gossip} {
		p.kill()
	}
	s.gossip = startFTPS(t, nil, "gossip", "--listen", "localhost:0")
	s.start(nil, "server", "--servers", "1")
	plain, _ = s.typist("news")
	plain.awaitLog("announced")
	s.startStores(dir, 1)
	plain.expectExit(1, "no longer have it in this client's group")
	s.start(nil, "sub", "news", "--from", "start").expectOutput("one\n")
}

func TestANameSkipsNothingUnlessItIsToldTo(t *testing.T) {
	t.Parallel()
	s, _ := startDurableSystem(t, t.TempDir(), 1, "--retain", "8KiB")
	read := func(count int, args ...string) *process {
		return s.start(nil, append([]string{"sub", "news", "--name", "reader", "--count", fmt.Sprint(count)}, args...)...)
	}
	s.publish("1\n2\n3\n4\n5\n", "news", "--qos", "durable").expectExit(0, "")
	for _, want := range []string{"1\n2\n", "3\n4\n"} {
		sub := read(2, "--from", "start")
		sub.expectExit(0, "")
		sub.expectOutput(want)
	}
	s.expectStatus(`"reader" +"news" +5 +1 +0`)

	long := strings.Repeat("x", 5000) + "\n"
	s.publish(long+long, "news", "--qos", "durable", "--in-flight", "1").expectExit(0, "")
	for _, from := range []string{"now", "oldest", "start"} {
		read(1, "--from", from).expectExit(1, "no longer have lines 5 to 6; go on with --from 7")
	}
	s.expectStatus(`"reader" +"news" +5 +3 +2`)
	first := read(2, "--from", "7")
	first.expectOutput(long)
	read(2).awaitLog("subscribed")
	first.expectExit(1, "another subscriber has taken over this name")
}

func TestLinesThatARestoredStoreErasedAreNamedAndCanBeRead(t *testing.T) {
	t.Parallel()
	d := startDeployment(t, true)
	d.publish("1\n2\n3\n", "news", "--qos", "durable").expectExit(0, "")
	d.recover()
	witness, victim, third := d.stores[0], d.stores[1], d.stores[2]
	victim.backUp()
	third.kill()
	d.publish("4\n5\n6\n", "news", "--qos", "durable").expectExit(0, "")
	d.expectStatus(`(?s)no answer.*"news" +1 +7`)
	witness.kill()
	victim.restore(victim.backup)
	third.start()
	d.publish("7\n", "news", "--qos", "durable").expectExit(0, "")
	witness.start()
	select {
	case <-victim.ended:
		victim.expectExit(1, "is an old copy")
	case <-witness.ended: // It met the other log first, and so may never speak to the victim.
		t.Log("the witness ended first")
	}
	select { // whichever does not come to lead
	case <-witness.ended:
		witness.expectExit(1, `lack lines 4 to 6 of topic "news"`)
	case <-third.ended:
		third.expectExit(1, `lack lines 4 to 4 of topic "news"`)
		witness.kill()
	}
	if got := dump(t, witness.dir, "news"); got != "1\n2\n3\n4\n5\n6\n" {
		t.Errorf("the folder holds %q", got)
	}
}

// The gossip service lists a process for some seconds after its end.
func TestAProcessOfAnotherSystemThatTakesOverAPortIsNotUsed(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several timeouts")
	}
	ours := startFTPSSystem(t, 1)
	theirs := &ftpsSystem{t: t, gossip: startFTPS(t, nil, "gossip", "--listen", "localhost:0")}
	ours.publish("", "news").expectExit(0, "")
	ours.servers[0].kill()
	server := theirs.start(nil, "server", "--servers", "1", "--listen", ours.servers[0].address)
	server.awaitLog("serving")
	waiting := ours.publish("", "ours")
	ours.start(nil, "server", "--servers", "1")
	waiting.expectExit(0, "")
	if log := server.stderr.String(); strings.Contains(log, `"ours"`) || strings.Contains(log, "view 2") {
		t.Errorf("the other system's server took part in ours:\n%s", log)
	}

	gone := ours.start(nil, "sub", "ours")
	gone.awaitLog("subscribed")
	gone.kill()
	stranger := theirs.start(nil, "sub", "ours", "--wait", "--listen", gone.address)
	theirs.publish("first\n", "ours", "--subscribers", "1").expectExit(0, "")
	<-ours.publish("secret\n", "ours").ended
	theirs.publish("last\n", "ours", "--subscribers", "1").expectExit(0, "")
	stranger.expectOutput("first\nlast\n")

	lost := ours.startStores(t.TempDir(), 1)[0]
	ours.publish("line\n", "kept", "--qos", "durable").expectExit(0, "")
	lost.kill()
	store := theirs.start(nil, "store", "--stores", "1", "--data", t.TempDir(), "--listen", lost.address)
	store.awaitLog("leading")
	ours.start(nil, "status").expectExit(1, "no store answers")
	theirs.expectStatus("leader")
}
