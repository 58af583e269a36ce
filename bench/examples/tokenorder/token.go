package main

import (
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

// A token orders messages by turns. Every member delivers the log of the token's
// holder, up to a note in which the holder passes the token on, and then the log of
// the member that the note names.
//
// Members send their batches at once, and a batch that waits is the request for the
// token. So the token rests while only its holder publishes, and skips idle members.
type token struct {
	group  layer.Group
	holder int
	// passing says that this member's note is in its log, and not yet delivered.
	passing bool
}

func newToken(group layer.Group, _ node.Params) layer.Order { return &token{group: group} }

func (t *token) Arrived(int) {
	if t.follow(); t.successor() >= 0 {
		t.group.FlushAfter(0)
	}
}

// Flush passes the token after the batches that this member has ready.
func (t *token) Flush() {
	if next := t.successor(); next >= 0 {
		t.group.Send([]byte{byte(next)})
		t.passing = true
	}
}

// Finish follows the token as far as it got. The rest goes by rank, which is the same
// order everywhere. The next view starts with a new token, so a token is never lost.
func (t *token) Finish() {
	t.follow()
	for sender := range t.group.Size() {
		for _, ok := t.group.Next(sender); ok; _, ok = t.group.Next(sender) {
			t.group.Deliver(sender)
		}
	}
}

// Awaited has a holder evicted if it keeps the token from the others.
func (t *token) Awaited() int { return t.holder }

func (t *token) follow() {
	for entry, ok := t.group.Next(t.holder); ok; entry, ok = t.group.Next(t.holder) {
		sender := t.holder
		if entry.IsNote {
			t.holder, t.passing = int(entry.Data[0])%t.group.Size(), false
		}
		t.group.Deliver(sender)
	}
}

// successor is the next member round the ring that has a batch waiting. It is -1 if
// there is none, or if this member has no token to pass.
func (t *token) successor() int {
	if t.holder != t.group.Self() || t.passing {
		return -1
	}
	for step := 1; step < t.group.Size(); step++ {
		next := (t.holder + step) % t.group.Size()
		if _, waiting := t.group.Next(next); waiting {
			return next
		}
	}
	return -1
}
