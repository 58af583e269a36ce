package election

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// maxBackoff bounds how many times longer than its setting a timeout may grow.
const maxBackoff = 1 << 10

// A backoff is the wait for a round's result. It grows while rounds come to
// nothing, so an election ends even if each round outlasts the configured timeout.
type backoff struct {
	least, wait time.Duration
	// began is when the round under way did, if open says that there is one.
	began time.Duration
	open  bool
}

func newBackoff(timeout time.Duration) backoff { return backoff{least: timeout, wait: timeout} }

// begin starts a round, and returns how long to wait for its result. A round that
// another node gave up counts too, or each node would have to time out in turn.
func (b *backoff) begin(env node.Env) time.Duration {
	if b.open {
		b.allowFor(env, b.wait)
	}
	b.began, b.open = env.Now(), true
	return b.wait
}

// end takes a result. The wait falls back only as far as this round would allow.
func (b *backoff) end(env node.Env) {
	if b.open {
		b.allowFor(env, b.least)
	}
	b.open = false
}

func (b *backoff) allowFor(env node.Env, atLeast time.Duration) {
	b.wait = min(max(atLeast, 2*min(env.Now()-b.began, b.wait)), maxBackoff*b.least)
}

// An answerWait is how long a Bully node waits for an ok. No answer at all is normal, so
// only late ones make it grow. One of those may come from a pause, so it takes two in a row.
type answerWait struct {
	least, wait time.Duration
	late        int
	// began is when the node asked, if open says that no answer has come yet.
	began time.Duration
	open  bool
}

func (a *answerWait) begin(env node.Env) time.Duration {
	a.began, a.open = env.Now(), true
	a.wait = a.least << max(a.late-1, 0)
	return a.wait
}

func (a *answerWait) answered(env node.Env, late bool) {
	switch {
	case !a.open:
	case late && a.wait < maxBackoff*a.least:
		a.late++
	case env.Now()-a.began < a.least:
		a.late = 0
	}
	a.open = false
}
