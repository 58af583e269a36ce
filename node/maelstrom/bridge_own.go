package maelstrom

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
)

// An ownRequest is the body of a message from a bridge to its node.
type ownRequest struct {
	Type     string              `json:"type"`
	MsgID    int                 `json:"msg_id"`
	NodeID   string              `json:"node_id,omitzero"`
	NodeIDs  []string            `json:"node_ids,omitzero"`
	Topology map[string][]string `json:"topology,omitzero"`
}

// ownRequests are those that a bridge makes of its node, one at a time: init,
// topology, and then the reads that probe for new values.
type ownRequests struct {
	lastID int
	// awaited is the type of the request that has no answer yet.
	awaited string
	// waited is counted in ticks, so that a pause does not use it up.
	waited time.Duration
	// stray is the last message to the bridge's client that answered nothing.
	stray string
	ready bool

	// The probes end when seen holds all the load's values.
	seen   map[int]bool
	values int
	// listBytes is the length of the last list of values. A set that has not grown is not decoded.
	listBytes int
}

func (b *bridge) ask(r ownRequest) {
	b.own.lastID++
	r.MsgID, b.own.awaited, b.own.waited = b.own.lastID, r.Type, 0
	b.deliver(compose(r.MsgID, b.ownClient(b.self), model.NodeName(b.self), r))
}

func (b *bridge) watchOwnRequest() {
	switch b.own.waited += load.Tick; {
	case !b.own.ready && b.own.waited > b.initTimeout:
		b.fail(b.unanswered())
	case b.own.awaited == model.Read && b.own.waited > b.OpTimeout:
		b.ask(ownRequest{Type: model.Read})
	}
}

func (b *bridge) unanswered() error {
	advice := "End each message with a newline, and flush standard output after it. If the program needs longer to start, raise init-timeout"
	if b.own.stray != "" {
		advice = "It sent " + b.own.stray + " instead"
	}
	return fmt.Errorf(`did not answer %s within %s. It must send %s a body with "type": "%[1]s_ok" and "in_reply_to": %[4]d. %s`,
		b.own.awaited, b.initTimeout, b.ownClient(b.self), b.own.lastID, advice)
}

func (b *bridge) takeOwnAnswer(line []byte) {
	var m message[model.Fields]
	_ = json.Unmarshal(line, &m) // The bridge that carried it has checked it.
	asked := b.own.awaited
	if id, _ := model.WholeNumber(m.Body["in_reply_to"]); id != b.own.lastID || asked == "" {
		b.own.stray = model.Excerpt(line)
		return
	}
	b.own.awaited, b.own.stray = "", ""
	switch {
	case asked == model.Read:
		b.noteValues(m.Body[b.Model.Results[model.Read]])
	case m.Body.Kind() != asked+"_ok":
		b.fail(fmt.Errorf("answered %s with %s, but the type must be %[1]s_ok", asked, model.Excerpt(line)))
		return
	case asked == "init" && b.topology != "":
		b.ask(ownRequest{Type: "topology", Topology: neighbours(b.topology, b.Nodes)})
		return
	default:
		b.own.ready, b.own.seen = true, map[int]bool{}
		b.env.Observe(load.TopicReady, nil)
		for _, frame := range b.held {
			b.takeRequest(frame)
		}
		b.held = nil
	}
	if len(b.own.seen) < b.own.values {
		b.env.SetTimer(timerProbe, b.probe)
	}
}

// noteValues leaves the judging of a wrong answer to the clients' own reads.
func (b *bridge) noteValues(list json.RawMessage) {
	if len(list) == b.own.listBytes {
		return
	}
	b.own.listBytes = len(list)
	var fresh []int
	for _, id := range b.AddsIn(list) {
		if !b.own.seen[id] && id <= b.Operations() {
			b.own.seen[id] = true
			fresh = append(fresh, id)
		}
	}
	if fresh != nil {
		b.env.Observe(topicSeen, model.Encode(fresh))
	}
}

// updates counts the load's requests that are not reads.
func (c config) updates() (count int) {
	generator := c.NewGenerator()
	for id := range c.Operations() {
		if generator.Next(id+1, "").Type != model.Read {
			count++
		}
	}
	return count
}
