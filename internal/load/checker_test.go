package load

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// A healthyTrial has as much of a trial as recording an operation needs.
type healthyTrial struct{ node.Trial }

func (healthyTrial) Alive(node.ID) bool      { return true }
func (healthyTrial) Incarnation(node.ID) int { return 0 }
func (healthyTrial) Started() time.Duration  { return 0 }

func TestAnEndlessLoadKeepsNoHistoryButChecksEachAnswer(t *testing.T) {
	c := NewChecker(ConfigOf(model.Named("lin-kv"), node.Setup{Endless: true}, Span(1, 1)), healthyTrial{}, nil)
	observe := func(topic string, id int, answer string) error {
		op := &model.Operation{Client: ClientName(1), Node: 1, Request: model.Request{Type: "cas", MsgID: id, Key: "1"}}
		op.SetAnswer([]byte(answer))
		return c.Observe(node.Observation{Node: 1, Topic: topic, Data: model.Encode(op)})
	}
	for id, topic := range []string{topicCalled, topicEnded, topicEnded} {
		if err := observe(topic, id+1, `{"type":"cas_ok"}`); err != nil {
			t.Fatal(err)
		}
	}
	if kept := len(c.History.Operations) + len(c.unended); kept > 0 || c.Progress().Delivered != 2 {
		t.Errorf("it kept %d operations, and counted %d of 2", kept, c.Progress().Delivered)
	}
	if observe(topicEnded, 4, `{"type":"read_ok"}`) == nil {
		t.Error("it took an answer of the wrong type")
	}
}
