package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// startDurableSystem runs a server and some stores, with their folders under dir.
func startDurableSystem(t *testing.T, dir string, stores int, storeArgs ...string) (*ftpsSystem, []*process) {
	s := &ftpsSystem{t: t, gossip: startFTPS(t, nil, "gossip", "--listen", "localhost:0")}
	s.servers = append(s.servers, s.start(nil, "server", "--servers", "1", "--data", filepath.Join(dir, "0")))
	started := s.startStores(dir, stores, storeArgs...)
	s.servers[0].awaitLog("serving")
	return s, started
}

func (s *ftpsSystem) startStores(dir string, stores int, args ...string) (started []*process) {
	for i := range stores {
		started = append(started, s.start(nil, append([]string{"store", "--stores", fmt.Sprint(stores), "--data", filepath.Join(dir, fmt.Sprint(i))}, args...)...))
	}
	return started
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

func TestDurableLinesOutliveEveryProcess(t *testing.T) {
	t.Parallel()
	dir, lines := t.TempDir(), numbered("line", 100_000)
	s, stores := startDurableSystem(t, dir, 3)
	var leader *process
	for _, store := range stores {
		if store.awaitLog("leading|up to date")[0] == "leading" {
			leader = store
		}
	}
	live := s.start(nil, "sub", "news", "--wait", "--from", "start")
	publisher, keyboard := s.typist("news", "--qos", "durable", "--in-flight", "2000")
	go func() {
		_, _ = io.WriteString(keyboard, lines) // the publisher's status tells of a failure
		keyboard.Close()
	}()
	live.await(&live.stdout, "a first line", func(got string) bool { return got != "" })
	leader.kill()
	publisher.expectExit(0, "")
	live.expectOutput(lines)
	for _, p := range append(stores, s.gossip, s.servers[0], live) {
		p.kill()
	}

	s, stores = startDurableSystem(t, dir, 3)
	named := s.start(nil, "sub", "news", "--from", "start", "--name", "reader")
	named.expectOutput(lines)
	named.signal(syscall.SIGINT)
	named.expectExit(130, "")
	s.publish("more\n", "news", "--qos", "durable").expectExit(0, "")
	s.start(nil, "sub", "news", "--from", "start", "--name", "reader").expectOutput("more\n")
	s.start(nil, "sub", "news", "--from", "100000").expectOutput("line 99999\nmore\n")
	for _, store := range stores {
		store.awaitLog("leading|up to date")
	}
	s.start(nil, "sub", "news", "--from", "100003").expectExit(1, "the next publication will be number 100002")
	s.start(nil, "store", "--data", filepath.Join(dir, "1")).expectExit(1, "give each its own folder")
	s.start(nil, "store", "--data", filepath.Join(dir, "new")).expectExit(1, "this store's data is not")
}

func TestASubscriberIsToldWhatIsNoLongerStored(t *testing.T) {
	t.Parallel()
	s, _ := startDurableSystem(t, t.TempDir(), 1, "--retain", "8KiB")
	s.publish(strings.Repeat(strings.Repeat("x", 5000)+"\n", 3)+"last\n", "news", "--qos", "durable", "--in-flight", "1").expectExit(0, "")
	s.start(nil, "sub", "news", "--from", "start").expectExit(1, "no longer have lines 1 to 2; go on with --from 3")
	s.start(nil, "sub", "news", "--from", "oldest").expectOutput(strings.Repeat("x", 5000) + "\nlast\n")

	s.publish("", "news").expectExit(1, `another QoS, "durable"`)
	s.publish("", "plain").expectExit(0, "")
	s.start(nil, "sub", "plain", "--from", "start").expectExit(1, "it is not durable")
}

// The folder holds one server and one store, with the lines one, two and three on the
// topic news, and the name reader after the second. It must never be made again.
func TestAFolderOfFormat1OpensUnlessItIsDamaged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "0"), os.DirFS("testdata/ftps-format-1")); err != nil {
		t.Fatal(err)
	}
	s, stores := startDurableSystem(t, dir, 1)
	s.start(nil, "sub", "news", "--from", "start").expectOutput("one\ntwo\nthree\n")
	s.start(nil, "sub", "news", "--name", "reader").expectOutput("three\n")
	stores[0].kill()
	s.start(nil, "store", "--data", filepath.Join(dir, "0")).expectExit(1, "belongs to one of 1 stores, not of 3")

	path := filepath.Join(dir, "0", "store.db")
	data, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.ReplaceAll(data, []byte("three"), []byte("thr3e")), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.start(nil, "store", "--stores", "1", "--data", filepath.Join(dir, "0")).expectExit(1, "store.db is damaged: record")
}

// An earlier release wrote these folders, with --retain 2KiB, and they must never be made
// again. The topic old has lost 44 lines, and the name early is at line 31.
func TestTheFoldersOfThreeStoresOfFormat1OpenWhole(t *testing.T) {
	t.Parallel()
	const old = "15\n16\n17\n18\n19\n20\n"
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/ftps-three-stores")); err != nil {
		t.Fatal(err)
	}
	if got := dump(t, filepath.Join(dir, "1"), "old"); !strings.HasSuffix(got, old) {
		t.Errorf("the folder holds %q", got)
	}
	s, stores := startDurableSystem(t, dir, 3)
	s.start(nil, "sub", "old", "--from", "45").expectOutput(old)
	s.start(nil, "sub", "old", "--name", "early").expectExit(1, "no longer have lines 31 to 44")
	s.start(nil, "sub", "news", "--name", "reader").expectOutput("three\n")
	s.publish("", "plain", "--qos", "durable").expectExit(1, `another QoS, "sv"`)
	for _, store := range stores {
		store.kill()
	}
	s.startStores(dir, 3)
	s.publish("four\n", "news", "--qos", "durable").expectExit(0, "")
	s.start(nil, "sub", "news", "--from", "start").expectOutput("one\ntwo\nthree\nfour\n")
}
