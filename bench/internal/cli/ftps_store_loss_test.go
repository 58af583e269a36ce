package cli_test

import (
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

func TestADurableSubscriberIsToldWhenRestartedServersGiveItsTopicAway(t *testing.T) {
	s := startFTPSSystem(t, 1)
	s.start(nil, "store", "--stores", "1", "--data", t.TempDir())
	s.publish("before\n", "news", "--qos", "durable").expectExit(0, "")
	sub := s.start(nil, "sub", "news", "--from", "start")
	sub.expectOutput("before\n")

	sub.signal(syscall.SIGSTOP)
	s.servers[0].kill()
	s.start(nil, "server", "--servers", "1").awaitLog("serving")
	s.publish("after\n", "news").expectExit(0, "in group 1")
	sub.signal(syscall.SIGCONT)
	sub.expectExit(1, `topic "news": the servers restarted`)
}
