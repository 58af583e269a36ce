package page

import (
	"math"
	"slices"
	"strconv"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A graph of more than fewVertices is drawn as wide as the page.
const fewVertices, wideWidth, wideHeight = 12, 760, 400

// networks draws each graph once, with the traffic of the first trial that ran on it.
func networks(s *summary.Summary) figure {
	cells := where(s.Cells, func(c *summary.Cell) bool { return firstGraph(c) != nil })
	f := figure{
		title: "Network",
		caption: "Squares are routers, and dots are nodes. A thicker edge carried more bytes in the first trial, and an orange one is the bottleneck. " +
			"The labels give the settings before any fault, and are left out where there is no room.",
	}
	for _, alike := range groupBy(cells, func(c *summary.Cell) string { return reports.Cell{Nodes: c.Nodes, Link: c.Link}.Key() }) {
		t, label := firstGraph(alike[0]), cellName(s, alike[0].Cell)
		f.panels = append(f.panels, panel{label, t.Workload, func() *chart.Chart {
			c := &chart.Chart{Title: label, Network: drawingOf(t)}
			if len(c.Network.Vertices) > fewVertices {
				c.Width, c.Height = wideWidth, wideHeight
			}
			return c
		}})
	}
	return f
}

func firstGraph(c *summary.Cell) *reports.Trial {
	for _, t := range c.Trials {
		if t.Graph != nil {
			return t
		}
	}
	return nil
}

func drawingOf(t *reports.Trial) *chart.Network {
	g, drawing := t.Graph, &chart.Network{}
	indexes := map[link.Vertex]int{}
	indexOf := func(v link.Vertex) int {
		if _, known := indexes[v]; !known {
			indexes[v] = len(drawing.Vertices)
			drawing.Vertices = append(drawing.Vertices, chart.Vertex{Name: summary.OneLine(g.NameOf(v)), IsRouter: v.IsRouter(), At: onMap(g, v)})
		}
		return indexes[v]
	}
	carried, most := map[string]int64{}, int64(1)
	for _, e := range t.Edges {
		carried[e.Name()], most = e.Bytes, max(most, e.Bytes)
	}
	bottleneck := t.Bottleneck()
	for _, e := range g.Edges {
		a, b := indexOf(e.From), indexOf(e.To)
		l := chart.Link{A: min(a, b), B: max(a, b), Label: edgeLabel(e.Model), Load: float64(carried[g.EdgeName(e)]) / float64(most)}
		l.IsBottleneck = bottleneck != nil && bottleneck.Name() == g.EdgeName(e)
		// Of an edge's two directions, the busier one is drawn.
		back := slices.IndexFunc(drawing.Links, func(other chart.Link) bool { return other.A == l.A && other.B == l.B })
		switch {
		case a == b:
		case back < 0:
			drawing.Links = append(drawing.Links, l)
		case l.IsBottleneck || l.Load > drawing.Links[back].Load && !drawing.Links[back].IsBottleneck:
			drawing.Links[back] = l
		}
	}
	return drawing
}

// onMap uses Mercator's projection, short of the poles.
func onMap(g *link.Graph, v link.Vertex) *chart.Place {
	const degree, furthest = math.Pi / 180, 80
	if !v.IsRouter() || g.Routers[-v-1].Place == nil {
		return nil
	}
	place := g.Routers[-v-1].Place
	return &chart.Place{X: place.Longitude * degree, Y: math.Asinh(math.Tan(max(min(place.Latitude, furthest), -furthest) * degree))}
}

func edgeLabel(m link.Model) (lines []string) {
	if m.Rate > 0 {
		lines = append(lines, tickLabel(summary.BitRate, float64(m.Rate)))
	}
	if m.RateTrace != "" {
		lines = append(lines, summary.OneLine(m.RateTrace))
	}
	if m.Delay > 0 {
		lines = append(lines, tickLabel(summary.Seconds, m.Delay.Seconds()))
	}
	if m.Loss > 0 {
		lines = append(lines, strconv.FormatFloat(100*m.Loss, 'g', 3, 64)+"% loss")
	}
	if m.AQM == link.CoDel || m.AQM == link.FQCoDel {
		lines = append(lines, string(m.AQM))
	}
	return lines
}
