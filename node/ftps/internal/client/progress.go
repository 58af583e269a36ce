package client

import "github.com/lossybench/lossybench/node/ftps/internal/wire"

// Sent counts the client's multicasts in the current view of a ready topic's
// group, on any topic. All but the last [Topic.Unstable] are stable.
func (t *Topic) Sent() int { return t.member.group.Sent() }

// View is the current view of a ready topic's group.
func (t *Topic) View() wire.View { return t.member.group.View() }

// Placed says that the topic is open, and its group known.
func (t *Topic) Placed() bool { return t.member != nil }
