package cli_test

import "testing"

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
