// Package testnet is what the tests of FTPS add to a [nodetest.Network]: timeouts
// that suit it, and ways to spoil its traffic.
package testnet

import (
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

// Hop is the time that a message takes, and the grain of the clock.
const Hop = time.Millisecond

// Timing suits the network's speed.
var Timing = wire.Timing{Heartbeat: 10 * Hop, Timeout: 50 * Hop}

// Queued is the number of bytes on their way to a node.
func Queued(n *nodetest.Network, to node.ID) (bytes int) {
	for p := range n.InFlight() {
		if p.To == to {
			bytes += len(p.Data)
		}
	}
	return bytes
}
