package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

func dumbbellTrial() *reports.Trial {
	graph := link.Dumbbell(4, link.Model{Delay: 18 * time.Millisecond, Rate: 10e6, AQM: link.CoDel})
	graph.Routers[1].Name = "<b>right"
	return &reports.Trial{Graph: graph, Result: reports.Result{
		Status: reports.StatusOK,
		Edges:  []reports.Edge{{From: "<b>right", To: "left", Rate: 10e6, Bytes: 100, Step: time.Second, Queue: []int64{0, 3000}}},
		Outcome: reports.Outcome{Flows: &reports.Flows{Step: time.Second / 2, Each: []reports.Flow{
			{Name: "1>3:tcp", Bytes: []int64{1000, 500}, Window: []int64{2896, 1448}},
			{Name: "2>4:quic", Bytes: []int64{0, 250}, Window: []int64{0, 1200}},
		}}},
	}}
}

func plotted(c *chart.Chart) (text string) {
	for _, s := range c.Series {
		text += s.Name + ":"
		for _, p := range s.Points {
			text += fmt.Sprint(" ", p.X, "=", p.Y)
		}
		text += "; "
	}
	return text
}

func TestFlowsArePlottedOverTime(t *testing.T) {
	lines := []line{{cells: []*summary.Cell{{Trials: []*reports.Trial{dumbbellTrial()}}}}}
	for got, want := range map[string]string{
		plotted(goodputChart(lines)): "1. 1>3:tcp: 0.25=16000 0.75=8000; 2. 2>4:quic: 0.25=0 0.75=4000; all: 0.25=16000 0.75=12000; ",
		plotted(windowChart(lines)):  "1. 1>3:tcp: 0.5=2896 1=1448; 2. 2>4:quic: 0.5=NaN 1=1200; ",
		plotted(queueChart(lines)):   "at <b>right>left: 1=0 2=3000; ",
	} {
		if got != want {
			t.Errorf("plotted %q, want %q", got, want)
		}
	}
}

func TestTheGraphIsDrawnWithItsBottleneck(t *testing.T) {
	drawing := drawingOf(dumbbellTrial())
	middle := drawing.Links[0]
	if len(drawing.Vertices) != 6 || len(drawing.Links) != 5 || !middle.IsBottleneck || middle.Load != 1 ||
		!slices.Equal(middle.Label, []string{"10Mbit/s", "18ms", "codel"}) {
		t.Errorf("got %+v", drawing)
	}
	svg := (&chart.Chart{Network: drawing}).SVG()
	for _, text := range []string{">left<", ">&lt;b&gt;right<", ">1<", ">4<", ">10Mbit/s<"} {
		if !strings.Contains(svg, text) {
			t.Errorf("the drawing lacks %s", text)
		}
	}
}

func TestAnyGraphGetsFinitePlaces(t *testing.T) {
	place := &link.Place{Latitude: 90, Longitude: math.Pi}
	router, other := link.RouterAt(0), link.RouterAt(1)
	for name, g := range map[string]*link.Graph{
		"no routers": {Edges: []link.Edge{{From: 1, To: 2}}},
		"one loop":   {Routers: []link.Router{{Name: "a"}}, Edges: []link.Edge{{From: router, To: router}}},
		"two parts":  {Routers: []link.Router{{Name: "a"}, {Name: "b"}}, Edges: []link.Edge{{From: 1, To: router}, {From: 2, To: other}}},
		"one place":  {Routers: []link.Router{{Name: "a", Place: place}, {Name: "b", Place: place}}, Edges: []link.Edge{{From: router, To: other}, {From: 1, To: other}}},
	} {
		svg := (&chart.Chart{Network: drawingOf(&reports.Trial{Graph: g})}).SVG()
		if strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Errorf("%s: %s", name, svg)
		}
	}
}
