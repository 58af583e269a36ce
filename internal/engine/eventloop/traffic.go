package eventloop

import (
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
)

// Traffic adds up tallies. Every type of protocol message appears, even at zero.
func Traffic(types []node.MessageType, tallies []Tally) reports.Traffic {
	traffic := reports.Traffic{Messages: map[string]int64{}}
	sent := make([]int64, len(types))
	for _, tally := range tallies {
		traffic.Bytes += tally.Bytes
		traffic.BrokenLinks += tally.BrokenLinks
		for kind, count := range tally.Sent {
			sent[kind] += count
		}
	}
	for kind, messageType := range types {
		switch {
		case !messageType.Background:
			traffic.Messages[messageType.Name] += sent[kind]
		case sent[kind] > 0:
			if traffic.Background == nil {
				traffic.Background = map[string]int64{}
			}
			traffic.Background[messageType.Name] += sent[kind]
		}
	}
	return traffic
}
