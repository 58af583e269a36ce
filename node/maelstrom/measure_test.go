package maelstrom

import (
	"slices"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

func TestAValueIsVisibleOnceTheLastNodeHasIt(t *testing.T) {
	const ms = time.Millisecond
	add := func(id int) model.Request {
		return model.Request{Type: "broadcast", MsgID: id, Message: model.Number(id)}
	}
	read := model.Request{Type: model.Read}
	c := &checker{Checker: &load.Checker{History: &model.History{Alive: []node.ID{1, 2}, Operations: []*model.Operation{
		{Node: 1, Request: add(1), Status: model.Succeeded, Due: 10 * ms, Ended: 11 * ms},
		{Node: 2, Request: add(2), Status: model.Succeeded, Due: 20 * ms, Ended: 21 * ms},
		{Node: 1, Request: add(3), Status: model.Unknown, Due: 30 * ms, Ended: 31 * ms},
		{Node: 1, Request: read, Status: model.Succeeded, Due: 90 * ms, Ended: 91 * ms, Final: true},
		{Node: 2, Request: read, Status: model.Succeeded, Due: 90 * ms, Ended: 92 * ms, Final: true},
	}}}}
	c.probe, c.seen = ms, map[node.ID]map[int]time.Duration{1: {1: 12 * ms}, 2: {1: 35 * ms, 2: 22 * ms}}
	// No probe found the second value on n0, but its final read did.
	if got := c.spreadTimes(); !slices.Equal(got, []time.Duration{25 * ms, 71 * ms}) {
		t.Errorf("got %v", got)
	}
}
