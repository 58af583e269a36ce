package testnet

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/nodetest"
)

const editBytes = 4

// Mangle spoils a network's traffic as a fuzzer's bytes say. Bytes made from
// nothing seldom name the current view, so they would not get past the decoder.
// Each edit is how many packets to spare, what to do to the next, where, and a value.
func Mangle(n *nodetest.Network, edits []byte) {
	spared := 0
	n.Delivered = func(p nodetest.Packet) {
		if len(edits) < editBytes || len(p.Data) == 0 {
			return
		}
		if spared++; spared <= int(edits[0]) {
			return
		}
		action, at, value := edits[1], int(edits[2])%len(p.Data), edits[3]
		edits, spared = edits[editBytes:], 0
		forged := p
		forged.Data = slices.Clone(p.Data)
		switch action % 8 {
		case 0:
			p.Data[at] = value
		case 1, 2:
			p.Data[at] = value % 8
		case 3:
			forged.Kind = node.Kind(int(value) % (len(wire.Messages()) + 1))
		case 4:
			forged.From = 1 + node.ID(value%8)
		case 5:
			forged.To = 1 + node.ID(value%8)
		case 6:
			forged.Data = slices.Replace(forged.Data, at, at+1, binary.AppendUvarint(nil, 1<<(value%64)-1)...)
			clear(p.Data)
		case 7:
			forged.Data = forged.Data[:at]
		}
		// No transport takes a connection from a node's own id.
		if forged.From != forged.To {
			n.Inject(forged)
		}
	}
}

// Edits returns inputs for [Mangle], to seed a fuzzer.
func Edits(count int) (inputs [][]byte) {
	random := rand.New(rand.NewPCG(1, 0))
	for range count {
		var edits []byte
		for range 1 + random.IntN(40) {
			edits = append(edits, byte(random.IntN(32)), byte(random.Uint32()), byte(random.Uint32()), byte(random.Uint32()))
		}
		inputs = append(inputs, edits)
	}
	return inputs
}
