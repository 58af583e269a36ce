package wire

import "github.com/lossybench/lossybench/internal/node"

// The kinds of message by which publishers know their subscribers. Trials send none
// of them, since their checker knows who subscribes.
const (
	Interest node.Kind = 128 + iota // to the gossip service: I subscribe to this topic, or no longer do
	Lease                           // from the gossip service: noted, and these publishers began without you
	Inquiry                         // to the gossip service: who subscribes to this topic?
	Audience                        // from the gossip service: these do
	Presence                        // to a publisher: I am in your group and subscribe, or have read this far and ended
)
