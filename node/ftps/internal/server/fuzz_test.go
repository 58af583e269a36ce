package server

import (
	"strconv"
	"testing"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func FuzzNoteRequestAndReply(f *testing.F) {
	entry := directory.Entry{Topic: "news", Number: 1, Stack: svOT}
	for _, body := range []wire.Body{
		&note{kind: summaryNote, summary: summary{configured: 3, epoch: 7, held: 2, delivered: 1}},
		&note{kind: updateNote, entry: entry},
		&note{kind: receiptNote, receipt: receipt{held: 2, roll: 1}},
		new(announcement("news")),
		&directory.Request{Intent: directory.Await, Topic: "news"},
		&directory.Reply{Entry: entry},
		&directory.Reply{Verdict: directory.Redirect, Coordinator: 2},
	} {
		data := new(wire.Coder).Encode(nil, body)
		f.Add(data)
		f.Add(data[:len(data)-1])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		testnet.Decode(t, data, func() wire.Body { return new(note) })
		testnet.Decode(t, data, func() wire.Body { return new(directory.Request) })
		testnet.Decode(t, data, func() wire.Body { return new(directory.Reply) })
	})
}

func FuzzMangledTraffic(f *testing.F) {
	for _, edits := range testnet.Edits(200) {
		f.Add(edits)
	}
	f.Fuzz(func(t *testing.T, edits []byte) {
		c := newCluster(t, Config{Servers: 3}, 3)
		testnet.Mangle(&c.Network, edits)
		ask := func(hops int) {
			for i := range hops / 4 {
				to := node.ID(1 + i%3)
				c.send(to, announcement(strconv.Itoa(c.lastID)))
				c.send(to, directory.Request{Intent: directory.Subscribe, Topic: "unknown"})
				c.Run(4 * testnet.Hop)
			}
		}
		ask(16)
		c.restart(3)
		ask(24)
		c.partition(1)
		ask(80)
		c.Hold = nil
		ask(60)
		for id, s := range c.servers {
			if r := &s.replica; r.delivered > r.table.Len() {
				t.Errorf("server %d has delivered %d of %d topics", id, r.delivered, r.table.Len())
			}
		}
	})
}
