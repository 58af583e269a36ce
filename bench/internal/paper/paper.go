// Package paper sets measured elections beside the figures of Silva, Julião and
// Endo, and beside theory.
package paper

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/montanaflynn/stats"
	"golang.org/x/perf/benchmath"

	"github.com/lossybench/lossybench/internal/reports"
)

// A Size is one of the paper's three scenarios.
type Size struct{ Nodes, Repetitions int }

// Sizes are from the paper's section 3.
var Sizes = [...]Size{{15, 30}, {30, 60}, {60, 12}}

const density = "0.5"

// Flags are the flags of `lossybench run` that make the experiment, by name and value.
func (s Size) Flags() [][2]string {
	return [][2]string{
		{"name", fmt.Sprintf("The election paper, %d nodes", s.Nodes)},
		{"workload", "bully,ring,yoyo"}, {"nodes", fmt.Sprint(s.Nodes)}, {"trials", fmt.Sprint(s.Repetitions)},
		{"set", "initiator=random"}, {"set", "topology=tree,random"}, {"set", "density=" + density},
		// Without loss, a trial leaves no congestion state that could reach the next.
		{"reuse", "true"},
	}
}

// An algorithm has the paper's means at each size.
type algorithm struct {
	name, workload  string
	messages, ticks [len(Sizes)]float64
}

var (
	bully = algorithm{"Bully", "bully", [...]float64{84.1, 336.7, 1141.9}, [...]float64{4.7, 4.9, 5}}
	ring  = algorithm{"Ring", "ring", [...]float64{30, 60, 120}, [...]float64{30, 60, 120}}
	yoyo  = algorithm{"Yo-Yo", "yoyo", [...]float64{103.9, 439.9, 1769.5}, [...]float64{13.8, 28.8, 56.4}}
)

// A variant is an algorithm on one kind of graph.
type variant struct {
	algorithm
	graph string
	// topology is the parameter's value, if the workload has it.
	topology string
}

var (
	bullyMesh = variant{bully, "complete", ""}
	ringCycle = variant{ring, "ring", ""}
	yoyoTree  = variant{yoyo, "tree", "tree"}
	yoyoDense = variant{yoyo, "density " + density, "random"}
	variants  = []variant{bullyMesh, ringCycle, yoyoTree, yoyoDense}
)

// A row is what one variant did at one size.
type row struct {
	messages, hops, milliseconds sample
	// iterating counts Yo-Yo's messages without its set-up and announcement.
	iterating         sample
	failed, hostBound int
	theory            expectation
}

// A Comparison is the experiment's result.
type Comparison struct {
	// cell is any one, for what all have in common.
	cell reports.Cell
	rows map[variant][len(Sizes)]row
}

// Compare sets trials beside theory. Each scenario needs two that were correct.
func Compare(ctx context.Context, trials []reports.Trial) (Comparison, error) {
	c, err := tally(trials)
	if err != nil {
		return Comparison{}, err
	}
	for v, rows := range c.rows {
		for i, size := range Sizes {
			if rows[i].theory, err = expect(ctx, v, size.Nodes); err != nil {
				return Comparison{}, err
			}
		}
		c.rows[v] = rows
	}
	return c, nil
}

// tally sorts trials into the paper's scenarios.
func tally(trials []reports.Trial) (Comparison, error) {
	c := Comparison{rows: map[variant][len(Sizes)]row{}}
	for _, v := range variants {
		var rows [len(Sizes)]row
		for i, size := range Sizes {
			for _, t := range trials {
				if t.Workload == v.workload && t.Nodes == size.Nodes && t.Params["topology"] == v.topology {
					c.cell = t.Cell
					rows[i].add(t)
				}
			}
			if correct := len(rows[i].messages); correct < 2 {
				return Comparison{}, fmt.Errorf("%s (%s) at %d nodes has %d correct trials, too few to compare", v.name, v.graph, size.Nodes, correct)
			}
		}
		c.rows[v] = rows
	}
	return c, nil
}

func (r *row) add(t reports.Trial) {
	if t.Status != reports.StatusOK {
		r.failed++
		return
	}
	r.messages = append(r.messages, float64(t.TotalMessages()))
	r.iterating = append(r.iterating, float64(t.Messages["yo"]+t.Messages["yes"]+t.Messages["no"]))
	r.hops = append(r.hops, float64(t.Hops))
	r.milliseconds = append(r.milliseconds, float64(*t.Latency)/float64(time.Millisecond))
	if t.HostBound != nil && *t.HostBound {
		r.hostBound++
	}
}

// A sample holds one figure of two or more trials.
type sample []float64

func (s sample) mean() float64 {
	mean, _ := stats.Mean(stats.Float64Data(s)) // Only an empty sample fails.
	return mean
}

// margin is half the width of the mean's 95% interval.
func (s sample) margin() float64 {
	// NewSample sorts its argument, which no caller minds.
	summary := benchmath.AssumeNormal.Summary(benchmath.NewSample(s, &benchmath.DefaultThresholds), 0.95)
	return (summary.Hi - summary.Lo) / 2
}

// below says that s has the lower mean, by more than chance explains.
func (s sample) below(other sample) bool {
	return other.mean()-s.mean() > math.Hypot(s.margin(), other.margin())
}
