package paper

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

const (
	title         = "Análise e Modelagem de Algoritmos para Eleição de Líder em Sistemas Distribuídos" //nolint:misspell // Portuguese
	hostBoundMark = " *"
)

// Write prints the figures, the rankings and what cannot be reproduced.
func (c Comparison) Write(w io.Writer) error {
	setting := fmt.Sprintf("real processes (%s), %s", c.cell.Network, c.cell.Transport)
	switch b := backend.Backend(c.cell.Network); {
	case !b.HasPackets():
		setting = "the simulator, so times are ideal"
	case b.InVirtualTime():
		setting = "the virtual network, where computing takes no time, " + c.cell.Transport
	}
	var page strings.Builder
	fmt.Fprintf(&page, "Silva, Julião and Endo, %q\nMeasured on %s, %s one way, no loss. Figures are means with 95%% margins of error.\n\n",
		title, setting, c.cell.Link.Delay)
	page.WriteString(render(2, c.figures()))
	page.WriteString(c.legend() + "\nThe rankings in the paper's Table 1, from lowest to highest:\n\n")
	verdicts := c.verdicts()
	page.WriteString(render(len(verdicts[0]), verdicts))
	page.WriteString("~ means that two means do not differ significantly at the 95% level.\n\n" + c.differences())
	_, err := io.WriteString(w, page.String())
	return err
}

func (c Comparison) figures() [][]string {
	lines := [][]string{{
		"algorithm", "graph", "nodes", "runs",
		"messages\npaper", "messages\ntheory", "messages\nmeasured", "ticks\npaper", "hops\ntheory", "hops\nmeasured", "time (ms)\nmeasured",
	}}
	for _, v := range variants {
		for i, r := range c.rows[v] {
			runs, elapsed := strconv.Itoa(len(r.messages)), r.milliseconds.String()
			if r.failed > 0 {
				runs += fmt.Sprintf(" (%d failed)", r.failed)
			}
			if r.hostBound > 0 {
				elapsed += hostBoundMark
			}
			lines = append(lines, []string{
				v.name, v.graph, strconv.Itoa(Sizes[i].Nodes), runs,
				figure(v.messages[i]), figure(r.theory.messages), r.messages.String(),
				figure(v.ticks[i]), figure(r.theory.hops), r.hops.String(), elapsed,
			})
		}
	}
	return lines
}

func (c Comparison) legend() string {
	legend := fmt.Sprintf("Theory is a formula for Bully and Ring, and the mean of %d simulated graphs for Yo-Yo.\n"+
		"Hops count the messages in the causal chain that ends when the last node learns the leader.\n", simulatedGraphs)
	for _, rows := range c.rows {
		if slices.ContainsFunc(rows[:], func(r row) bool { return r.hostBound > 0 }) {
			return legend + "* Some runs were host-bound: the machine's CPU, not the network, determined the time. Raise --delay, or use more cores.\n"
		}
	}
	return legend
}

func (c Comparison) verdicts() [][]string {
	lines := [][]string{{"measure", "the paper", "Yo-Yo's graph"}}
	for _, size := range Sizes {
		lines[0] = append(lines[0], fmt.Sprint(size.Nodes, " nodes"))
	}
	for _, r := range rankings {
		for _, yoyoOn := range []variant{yoyoTree, yoyoDense} {
			line := []string{r.measure, r.order[0].name + " < " + r.order[1].name + " < " + r.order[2].name, yoyoOn.graph}
			for size := range Sizes {
				line = append(line, c.verdict(r, yoyoOn, size))
			}
			lines = append(lines, line)
		}
	}
	return lines
}

func (c Comparison) differences() string {
	bySize := func(of func(size int) float64) string {
		var figures []string
		for size := range Sizes {
			figures = append(figures, figure(of(size)))
		}
		return strings.Join(figures, " / ")
	}
	return fmt.Sprintf(`What cannot be reproduced:
- Yo-Yo's messages on the tree that the paper names: the paper reports %s, and we measured %s.
  The paper's figures fit one YO-/-YO pass on a graph of density 0.5, which is %s messages. That is an
  inference. A whole election there also needs set-up and an announcement; without those two steps we measured %s.
- Yo-Yo's ticks: no model that we tried fits them.
- Bully's ticks: they fit a count of five phases, which overlap in a real run. Both counts are constant in n.
Ring's ticks include the hop that closes the second lap, when every node already knows the leader.
Bully's messages depend on who starts. The paper does not say, and a uniformly random initiator fits.
`,
		bySize(func(i int) float64 { return yoyo.messages[i] }),
		bySize(func(i int) float64 { return c.rows[yoyoTree][i].messages.mean() }),
		bySize(func(i int) float64 { return float64(Sizes[i].Nodes * (Sizes[i].Nodes - 1) / 2) }),
		bySize(func(i int) float64 { return c.rows[yoyoDense][i].iterating.mean() }))
}

func figure(value float64) string { return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") }

func (s sample) String() string {
	if margin := figure(s.margin()); margin != "0" {
		return figure(s.mean()) + " ± " + margin
	}
	return figure(s.mean())
}

// render lays out a heading and rows, whose first columns are words and the rest figures.
func render(words int, lines [][]string) string {
	return texttable.Table{Columns: lines[0], Labels: words, Rows: lines[1:]}.Text()
}
