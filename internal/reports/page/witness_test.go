package page

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
)

func TestAViolationIsDrawnInOrder(t *testing.T) {
	const hostile = `</text></svg><script>alert(1)</script>`
	trial := reports.Trial{Cell: fixture.Cell("store", 3, "tcp"), Number: 4}
	trial.Status, trial.Error = reports.StatusViolation, "stale"
	trial.Faults = []reports.Fault{{Action: "kill", Nodes: []int{1}, At: time.Second}, {Action: "heal", At: time.Hour}}
	trial.Witness = &reports.Witness{Claim: "key 0 has " + hostile, Operations: []reports.WitnessedOperation{
		{ID: 1, Node: 1, Client: "c1", Request: "write key=0 value=0", Answer: "ok", Outcome: "ok", Called: 1000, Returned: 2000},
		{ID: 2, Node: 1, Client: "c1", Request: "write key=0 value=1", Outcome: "unknown", Called: 2000, Returned: 3000},
		{ID: 9, Node: 2, Client: "c2", Request: "read key=0", Answer: hostile, Outcome: `"><script>`, Called: time.Minute, Returned: time.Minute + 1000, Final: true},
	}}
	page := render(t, fixture.Run([]reports.Trial{trial}), Options{})
	wantText(t, page, "store, trial 4", "key 0 has "+hostile, "#2 write key=0 value=1 → no answer", "node 2, final read", "#9 read key=0 → "+hostile)
	if strings.Contains(page, "<script") {
		t.Error("a node's text became markup")
	}

	d := drawWitness(trial.Witness, trial.Faults)
	done, unknown, read := d.Rows[0], d.Rows[1], d.Rows[2]
	if done.To-done.From < 100 || done.To != unknown.From || unknown.To <= read.To {
		t.Errorf("got the bars %+v", d.Rows)
	}
	if len(d.Faults) != 1 || d.Faults[0].X <= done.To || d.Faults[0].X >= read.From {
		t.Errorf("got the faults %+v", d.Faults)
	}
}
