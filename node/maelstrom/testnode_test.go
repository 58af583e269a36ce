package maelstrom_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

type message struct {
	ID   *int   `json:"id,omitzero"`
	Src  string `json:"src"`
	Dest string `json:"dest"`
	Body body   `json:"body"`
}

type body struct {
	Type      string               `json:"type"`
	MsgID     int                  `json:"msg_id,omitzero"`
	InReplyTo int                  `json:"in_reply_to,omitzero"`
	Code      int                  `json:"code,omitzero"`
	NodeID    string               `json:"node_id,omitzero"`
	NodeIDs   []string             `json:"node_ids,omitzero"`
	Topology  map[string][]string  `json:"topology,omitzero"`
	Echo      string               `json:"echo,omitzero"`
	ID        string               `json:"id,omitzero"`
	Message   int                  `json:"message,omitzero"`
	Element   int                  `json:"element,omitzero"`
	Delta     int                  `json:"delta,omitzero"`
	Key       json.RawMessage      `json:"key,omitzero"`
	From      int                  `json:"from,omitzero"`
	To        int                  `json:"to,omitzero"`
	Value     json.RawMessage      `json:"value,omitzero"`
	Messages  []int                `json:"messages,omitzero"`
	Msg       int                  `json:"msg,omitzero"`
	Offset    *int                 `json:"offset,omitzero"`
	Offsets   map[string]int       `json:"offsets,omitzero"`
	Msgs      map[string][][2]int  `json:"msgs,omitzero"`
	Txn       [][3]json.RawMessage `json:"txn,omitzero"`
}

// A testNode serves every workload, correctly or with a planted bug. It acknowledges
// an update only once all nodes have it, so no test depends on the time to settle.
type testNode struct {
	workload, name string
	buggy          bool
	peers          []string
	output         *json.Encoder

	generated int
	// updates holds each value or delta, by the msg_id of the client's request.
	updates   map[int]int
	waves     map[int]*wave
	registers map[string]json.RawMessage
	logs      map[string][][2]int
	committed map[string]int
}

// A wave is an update that some peers have not acknowledged.
type wave struct {
	cause   message
	waiting []string
}

func runTestNode(workload string, buggy bool) {
	n := &testNode{
		workload: workload, buggy: buggy, output: json.NewEncoder(os.Stdout),
		updates: map[int]int{}, waves: map[int]*wave{}, registers: map[string]json.RawMessage{},
		logs: map[string][][2]int{}, committed: map[string]int{},
	}
	input := make(chan message)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			var m message
			if err := json.Unmarshal(lines.Bytes(), &m); err != nil || m.ID == nil {
				log.Fatal(lines.Text(), err)
			}
			input <- m
		}
		os.Exit(0)
	}()
	for retries := time.Tick(200 * time.Millisecond); ; {
		select {
		case m := <-input:
			n.handle(m)
		case <-retries:
			for id := range n.waves {
				n.spread(id)
			}
		}
	}
}

func (n *testNode) send(m message) {
	if err := n.output.Encode(m); err != nil {
		log.Fatal(err)
	}
}

func (n *testNode) answer(request message, answer body) {
	if answer.Type, answer.InReplyTo = request.Body.Type+"_ok", request.Body.MsgID; answer.Code != 0 {
		answer.Type = "error"
	}
	n.send(message{nil, n.name, request.Src, answer})
}

func (n *testNode) handle(m message) {
	switch b := m.Body; {
	case b.Type == "init":
		n.name, n.peers = b.NodeID, slices.DeleteFunc(b.NodeIDs, func(id string) bool { return id == b.NodeID })
		log.Println("I am", n.name)
		n.answer(m, body{})
	case b.Type == "topology":
		n.peers = b.Topology[n.name]
		n.answer(m, body{})
	case b.Type == "echo" && n.buggy: // The bug: a buffer that is too short.
		n.answer(m, body{Echo: b.Echo[:len("Please echo 9")]})
	case b.Type == "echo":
		n.answer(m, body{Echo: b.Echo})
	case b.Type == "generate":
		n.generated++
		id := fmt.Sprint(n.generated)
		if !n.buggy { // The bug: all nodes count alike.
			id += n.name
		}
		n.answer(m, body{ID: id})
	case n.workload == "lin-kv":
		n.access(m)
	case (n.workload == "kafka" || b.Type == "txn") && n.name != "n0" && !n.buggy: // The bug: each node keeps its own data.
		n.send(message{nil, m.Src, "n0", b})
	case n.workload == "kafka":
		n.serveLog(m)
	case b.Type == "txn":
		n.transact(m)
	case b.Type == "read":
		n.read(m)
	case b.Type == "spread_ok":
		n.acknowledged(b.InReplyTo, m.Src)
	default:
		n.update(m)
	}
}

func (n *testNode) read(m message) {
	values, sum := append([]int{}, slices.Sorted(maps.Values(n.updates))...), 0
	for _, delta := range values {
		sum += delta
	}
	switch n.workload {
	case "broadcast":
		n.answer(m, body{Messages: values})
	case "g-set":
		list, _ := json.Marshal(values)
		n.answer(m, body{Value: list})
	default:
		n.answer(m, body{Value: fmt.Append(nil, sum)})
	}
}

func (n *testNode) update(m message) {
	id, value, fromPeer := m.Body.MsgID, m.Body.Message+m.Body.Element+m.Body.Delta, m.Body.Type == "spread"
	if _, known := n.updates[id]; known {
		if w := n.waves[id]; w == nil || w.cause.Src != m.Src {
			n.answer(m, body{})
		}
		return
	}
	switch n.updates[id] = value; {
	case !n.buggy || !fromPeer:
	case n.workload == "g-set" && value == 0: // The bug: it loses its first element.
		delete(n.updates, id)
	case n.workload == "g-counter": // The bug: it counts a peer's delta twice.
		n.updates[id] *= 2
	case n.workload == "pn-counter": // The bug: a peer's delta loses its sign.
		n.updates[id] = max(value, -value)
	}
	w := &wave{cause: m}
	if !fromPeer || n.workload == "broadcast" {
		w.waiting = slices.DeleteFunc(slices.Clone(n.peers), func(peer string) bool { return peer == m.Src })
	}
	n.waves[id] = w
	n.spread(id)
	if n.buggy && n.workload == "broadcast" { // The bug: it never sends a value again.
		w.waiting = nil
	}
	n.acknowledged(id, "")
}

func (n *testNode) spread(id int) {
	for _, peer := range n.waves[id].waiting {
		n.send(message{nil, n.name, peer, body{Type: "spread", MsgID: id, Delta: n.updates[id]}})
	}
}

func (n *testNode) acknowledged(id int, by string) {
	if w := n.waves[id]; w != nil {
		if w.waiting = slices.DeleteFunc(w.waiting, func(peer string) bool { return peer == by }); len(w.waiting) == 0 {
			delete(n.waves, id)
			n.answer(w.cause, body{})
		}
	}
}

// access forwards a request to n0 with the client's src, and n0 answers the client.
func (n *testNode) access(m message) {
	b := m.Body
	current, exists := n.registers[string(b.Key)]
	switch {
	case n.name != "n0" && (b.Type != "read" || !n.buggy): // The bug: any node serves reads.
		n.send(message{m.ID, m.Src, "n0", b})
	case b.Type == "write":
		n.registers[string(b.Key)] = b.Value
		n.answer(m, body{})
	case !exists && (b.Type == "read" || !n.buggy):
		n.answer(m, body{Code: 20})
	case b.Type == "read":
		n.answer(m, body{Value: current})
	case string(current) != fmt.Sprint(b.From) && !n.buggy: // Another bug: cas does not compare.
		n.answer(m, body{Code: 22})
	default:
		n.registers[string(b.Key)] = fmt.Append(nil, b.To)
		n.answer(m, body{})
	}
}

func (n *testNode) serveLog(m message) {
	var answer body
	switch b := m.Body; b.Type {
	case "send":
		key := strings.Trim(string(b.Key), `"`)
		answer.Offset = new(len(n.logs[key]))
		n.logs[key] = append(n.logs[key], [2]int{*answer.Offset, b.Msg})
	case "poll":
		answer.Msgs = map[string][][2]int{}
		for key, from := range b.Offsets {
			rest := n.logs[key][min(from, len(n.logs[key])):]
			answer.Msgs[key] = rest[:min(2, len(rest))]
		}
	case "commit_offsets":
		maps.Copy(n.committed, b.Offsets)
	default:
		answer.Offsets = n.committed
	}
	n.answer(m, answer)
}

func (n *testNode) transact(m message) {
	for i, step := range m.Body.Txn {
		if string(step[0]) == `"w"` {
			n.registers[string(step[1])] = step[2]
		}
		m.Body.Txn[i][2] = n.registers[string(step[1])]
	}
	n.answer(m, body{Txn: m.Body.Txn})
}
