package fault

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// triangle has node 1 at a, 2 at b and 3 at new_york. From 1 to 2 takes 1 ms, or 5 ms the other way round.
func triangle() link.Network {
	g := &link.Graph{Nodes: 3, Routers: []link.Router{{Name: "a"}, {Name: "b"}, {Name: "new_york"}}}
	for i := range 3 {
		g.Join(link.RouterAt(i), link.RouterAt((i+1)%3), link.Model{Delay: time.Duration(i+1) * time.Millisecond})
		g.Join(link.Vertex(i+1), link.RouterAt(i), link.Model{})
	}
	return link.Network{Graph: g}
}

func onTriangle(lines ...string) ([]Fault, error) {
	schedule, err := parseAll(lines...)
	if err == nil {
		schedule, err = WithRouters(schedule, triangle().Graph, []string{"leader"})
	}
	if err == nil {
		err = Validate(schedule, 3, []string{"leader"}, time.Hour)
	}
	return schedule, err
}

// story says after each step how node 1 reaches node 2, and marks the steps that the checker was told of.
func story(t *testing.T, lines ...string) (told string, replay []string) {
	t.Helper()
	schedule, err := onTriangle(lines...)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{}
	var steps []string
	var action node.FaultAction
	r.Timeline = NewTimeline(Config{
		Schedule: schedule, Cluster: r, Processes: 3, Network: triangle(),
		Holder:  func(string) node.ID { return 2 },
		Applied: func(_ string, f node.Fault) { action = f.Action },
	})
	r.Begin(0)
	for next, _ := r.ApplyDue(); next != Never; {
		r.now, action = next, "-"
		if next, err = r.ApplyDue(); err != nil {
			t.Fatal(err)
		}
		state := "apart"
		if r.Reaches(1, 2) {
			delay, _ := r.actual.Follow(r.known.Route(1, 2))
			state = delay.String()
		}
		steps = append(steps, fmt.Sprint(r.now, " ", action, " ", state))
	}
	for _, f := range r.Replay() {
		replay = append(replay, f.Text)
	}
	return strings.Join(steps, ", "), replay
}

func TestRoutesAdaptAfterAFault(t *testing.T) {
	for lines, want := range map[string]string{
		"1s cut a-b for 1s":                   "1s cut apart, 1.2s heal 5ms, 2s heal 5ms, 2.2s - 1ms",
		"1s cut a-b for 100ms":                "1s cut apart, 1.1s heal 1ms, 1.2s - 5ms, 1.3s - 1ms",
		"1s cut b>a":                          "1s cut 1ms, 1.2s heal 1ms",
		"1s cut leader-b; 2s heal":            "1s cut apart, 1.2s - apart, 2s heal apart, 2.2s heal 1ms",
		"1s link a-b delay=9ms":               "1s link 9ms, 1.2s - 5ms",
		"1s link a-all rate=1mbit":            "1s link 1ms",
		"1s crash b for 1s":                   "1s cut apart, 1.2s - apart, 2s heal apart, 2.2s heal 1ms",
		"1s cut a-b; 2s crash New York":       "1s cut apart, 1.2s heal 5ms, 2s cut apart, 2.2s - apart",
		"1s crash a,new_york; 2s restart a":   "1s cut apart, 1.2s - apart, 2s heal apart, 2.2s heal 1ms",
		"1s crash a,b; 2s restart a; 3s heal": "1s cut apart, 1.2s - apart, 2s heal apart, 2.2s heal apart, 3s heal apart, 3.2s heal 1ms",
	} {
		got, replay := story(t, strings.Split(lines, "; ")...)
		again, _ := story(t, replay...)
		if got != want || again != want {
			t.Errorf("%s:\n got %s\nwant %s\nand from %q, %s", lines, got, want, replay, again)
		}
	}
}

func TestFaultsThatFindNoEdge(t *testing.T) {
	for line, want := range map[string]string{
		"1s cut a-2":          "the edges of a lead to b, 1, new_york",
		"1s cut a-newyork":    "new_york",
		"1s partition a|b":    "partition cannot name a router",
		"1s pause a":          "pause cannot name a router",
		"1s crash a,1":        "both routers and nodes",
		"1s cut a-random":     "random selects nodes",
		"1s cut a-b port 80":  "one port",
		"1s restart new_york": "no crash of that router",
	} {
		if _, err := onTriangle(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestTimeoutsAllowForDetours(t *testing.T) {
	var got []time.Duration
	for _, lines := range [][]string{{"1s crash 1"}, {"1s cut a-b"}, {"1s cut a-b for 1s", "3s cut b-new_york"}} {
		schedule, _ := parseAll(lines...)
		got = append(got, WorstDetour(schedule, triangle()).Delay/time.Millisecond)
	}
	if !slices.Equal(got, []time.Duration{0, 5, 5}) {
		t.Errorf("the longest detours are %d ms", got)
	}
}
