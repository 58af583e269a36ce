package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestFTPSCountMovesANamePastExactlyThePrintedLines(t *testing.T) {
	t.Parallel()
	s, _ := startDurableSystem(t, t.TempDir(), 1)
	s.publish(numbered("n", 1000), "t", "--qos", "durable").expectExit(0, "")
	for _, step := range []struct{ count, want string }{{"2", "n 0\nn 1\n"}, {"1", "n 2\n"}, {"2", "n 3\nn 4\n"}} {
		sub := s.start(nil, "sub", "t", "--from", "start", "--name", "reader", "--count", step.count)
		sub.expectExit(0, "")
		sub.expectOutput(step.want)
	}

	sub := s.start(nil, "sub", "plain", "--wait", "--count", "100")
	s.publish(numbered("n", 100), "plain", "--subscribers", "1").expectExit(0, "")
	sub.expectExit(0, "")
	sub.expectOutput(numbered("n", 100))
}

func TestFTPSAStoppedSubscriberMissesNothingInSilence(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for several real timeouts")
	}
	s := startFTPSSystem(t, 1)
	s.publish("", "old").expectExit(0, "")
	member, waiting, lucky := s.start(nil, "sub", "old"), s.start(nil, "sub", "new", "--wait"), s.start(nil, "sub", "quiet", "--wait")
	for _, sub := range []*process{member, waiting, lucky} {
		sub.awaitLog("subscribed|waiting for")
		sub.signal(syscall.SIGSTOP)
	}
	witness := s.start(nil, "sub", "old")
	lasting, keyboard := s.typist("old", "--subscribers", "1")
	late, lateKeyboard := s.typist("quiet")
	fmt.Fprint(keyboard, "1\n2\n3\n")

	// This publisher is gone before its subscriber is back.
	s.publish("1\n2\n", "new").expectExit(1, "2 of 2 lines were not confirmed by the subscriber at "+waiting.address)
	waiting.signal(syscall.SIGCONT)

	witness.expectOutput("1\n2\n3\n")
	member.signal(syscall.SIGCONT)
	member.expectExit(1, "missed lines 1 to 3 of the publisher at "+lasting.address)

	late.awaitLog("beginning")
	lucky.signal(syscall.SIGCONT)
	lucky.awaitLog("subscribed")
	fmt.Fprintln(lateKeyboard, "1")
	lateKeyboard.Close()
	late.expectExit(0, "")
	lucky.expectOutput("1\n")
	waiting.expectExit(1, "missed whatever the publisher at")
}

func TestFTPSASubscriberThatCannotPrintConfirmsNothing(t *testing.T) {
	s := startFTPSSystem(t, 1)
	readOnly, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	sub := exec.CommandContext(t.Context(), "lossybench", "ftps", "sub", "t", "--wait", "--gossip", s.gossip.address)
	sub.Stdout = readOnly
	if err := sub.Start(); err != nil {
		t.Fatal(err)
	}
	s.publish(numbered("line", 10), "t", "--subscribers", "1").expectExit(1, "10 of 10 lines were not confirmed")
	if err := sub.Wait(); sub.ProcessState.ExitCode() != 1 {
		t.Errorf("the subscriber ended with %v", err)
	}
}
