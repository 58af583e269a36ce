package ftps_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/ftps/internal/order"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

var causalSchedules = schedules{"TestCausalFaults", func(t testing.TB, trialSeed uint64) draw {
	return randomTrialOf(t, trialSeed, "sv+causal", "sv+causal", "sv+causal", "testdata/narrow-causal.xml")
}}

func TestCausalFaults(t *testing.T)     { causalSchedules.quick(t, quickSeeds/5) }
func TestCausalFaultsSoak(t *testing.T) { causalSchedules.soak(t) }

func init() {
	unordered := func(g layer.Group, _ node.Params) layer.Order { return order.FIFO{Group: g} }
	for _, d := range []layer.Definition{
		{Name: "Unordered", NewOrder: unordered},
		{Name: "NotCausal", Properties: layer.CausalOrder, NewOrder: unordered},
		{Name: "NotTotal", Properties: layer.TotalOrder, NewOrder: unordered},
		{Name: "Hasty", Properties: layer.CausalOrder, NewOrder: func(g layer.Group, settings node.Params) layer.Order {
			causal := order.BuiltIn()[1].NewOrder(g, settings)
			return hasty{causal, causal.(layer.Stamper), g}
		}},
		{
			Name: "Late", Settings: []node.Param{{Name: "by", Default: "1ms", Parse: node.DurationAtLeast(time.Millisecond)}},
			NewOrder: func(g layer.Group, settings node.Params) layer.Order {
				return &late{FIFO: order.FIFO{Group: g}, by: settings.Duration("by")}
			},
		},
		{Name: "Inner", NewCodec: func(node.Params) layer.Codec { return trailer{'i', 'i'} }},
		{Name: "Outer", NewCodec: func(node.Params) layer.Codec { return trailer{'o', 'o'} }},
		{Name: "Mismatched", NewCodec: func(node.Params) layer.Codec { return trailer{'a', 'b'} }},
	} {
		layer.Register(d)
	}
}

// hasty is causal order with a planted bug: at a view's end it delivers even the
// batches whose causes were lost.
type hasty struct {
	layer.Order
	layer.Stamper
	group layer.Group
}

func (h hasty) Finish() {
	h.Order.Finish()
	order.FIFO{Group: h.group}.Finish()
}

// late delivers a fixed time after the first arrival.
type late struct {
	order.FIFO
	by, due time.Duration
}

func (l *late) Arrived(int) {
	if l.due == 0 {
		l.due = l.Now() + l.by
		l.FlushAfter(l.by)
	}
}

func (l *late) Flush() {
	if l.due != 0 && l.Now() >= l.due {
		l.due = 0
		l.Finish()
	}
}

// A trailer appends one byte, and expects one.
type trailer struct{ appended, expected byte }

func (c trailer) Encode(dst, batch []byte) []byte { return append(append(dst, batch...), c.appended) }

func (c trailer) Decode(dst, encoded []byte, _ int) ([]byte, error) {
	if last := len(encoded) - 1; encoded[last] == c.expected {
		return append(dst, encoded[:last]...), nil
	}
	return nil, errors.New("another trailer")
}

// qosWith returns the parameter for a stack with some layers, each a name and its attributes.
func qosWith(t *testing.T, layers ...string) string {
	t.Helper()
	text := `<qos name="mine">`
	below := strings.Fields("LoopBack VSync Leave Stable Heal Inter Intra Suspect GossipOut GroupBottom TcpComplete")
	for _, l := range slices.Concat([]string{"FTPSClient", "TopicFilter"}, layers, below) {
		name, attributes, _ := strings.Cut(l, " ")
		text += `<layer name="` + name + `" ` + attributes + `/>`
	}
	path := filepath.Join(t.TempDir(), "mine.xml")
	if err := os.WriteFile(path, []byte(text+"</qos>"), 0o600); err != nil {
		t.Fatal(err)
	}
	return "qos=" + path
}

// triangle has node 2's answers to node 1 reach node 3 before node 1's messages do.
func triangle(t *testing.T, lines ...string) trial.Report {
	t.Helper()
	lines = append([]string{"publishers=2", "publish-rate=100", "duration=300ms", "0ms link all delay=1ms", "0ms link 1>3 delay=30ms"}, lines...)
	return sim.Run(t.Context(), trialtest.Spec(t, ftps.Workload(), 4, lines...), sim.Options{})
}

func TestALayerIsHeldToWhatItDeclares(t *testing.T) {
	// Node 1's last messages reach only node 2, which answers them, and then both die.
	lostCauses := []string{"elected+100ms cut 1>3-4", "elected+250ms crash 1-2"}
	for _, c := range []struct {
		layers, faults []string
		violation      string
	}{
		{layers: []string{"Unordered"}},
		{layers: []string{"Causal"}},
		{layers: []string{"NotCausal"}, violation: "property 11: node 3 delivered message 0 of node 2"},
		{layers: []string{"NotTotal"}, violation: "property 5"},
		{layers: []string{"Causal"}, faults: lostCauses},
		{layers: []string{"Hasty"}},
		{layers: []string{"Hasty"}, faults: lostCauses, violation: "property 11"},
		{layers: []string{"Outer", "Inner", "Causal"}, faults: lostCauses},
		{layers: []string{"Outer", "TotalSequencer"}, faults: []string{"elected+100ms crash sequencer"}},
		{layers: []string{"Mismatched"}, violation: "not over"},
	} {
		report := triangle(t, append([]string{qosWith(t, c.layers...)}, c.faults...)...)
		if (report.Status == reports.StatusOK) != (c.violation == "") || !strings.Contains(report.Error, c.violation) {
			t.Errorf("%s with %q: %s %s, want %q", c.layers, c.faults, report.Status, report.Error, c.violation)
		}
	}
}

func TestCausalOrderCostsNoHopWhileNoCauseIsLate(t *testing.T) {
	report := simulateFive(t, "qos=sv+causal", "publishers=3", "duration=300ms", "topics=4", "groups=3")
	if (*report.Latency-5*time.Millisecond).Abs() > 50*time.Microsecond || report.Undelivered != 0 || report.Messages["order"] != 0 {
		t.Errorf("the latency is %s, with %d undelivered and %v", report.Latency, report.Undelivered, report.Messages)
	}
}

func TestALayerHasSettingsAndATimer(t *testing.T) {
	for attributes, want := range map[string]time.Duration{"": 6 * time.Millisecond, `by="4ms"`: 9 * time.Millisecond} {
		report := simulateFive(t, qosWith(t, "late "+attributes), "duration=300ms")
		if (*report.Latency-want).Abs() > want/100 || report.Hops != 0 {
			t.Errorf("with %q, the latency is %s in %d hops, want %s in an unknown number", attributes, report.Latency, report.Hops, want)
		}
	}
}
