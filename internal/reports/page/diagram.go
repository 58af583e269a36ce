package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/explanation"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// The measures of a diagram, in its own units.
const (
	diagramLeft, diagramRight = 44.0, 976.0
	diagramTop                = 34.0
	widestLane, allLanes      = 28.0, 640.0
	letterWidth, letterHeight = 6.0, 13.0
	arrowHead                 = 5.0
)

// These bound a diagram's size, and what an eye can follow.
const (
	mostArrowsOfType = 400
	mostBackground   = 150
	mostMarks        = 400
	mostDrops        = 400
	mostCritical     = 400
)

// arrowColours has no amber, which the critical path's yellow would hide.
var arrowColours = [...]string{
	"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#5b3a9e", "#56b4e9", "#7a5c1e", "#a3004f",
	"#000000", "#ff7f7f", "#86a800", "#e600e6", "#004d40", "#9d8cff", "#00d0c0", "#001a8c",
}

// A diagram is a space-time diagram, laid out for diagram.html.
type diagram struct {
	Heading, Caption         string
	Left, Right, Top, Bottom float64
	Height                   float64
	Lanes, Ticks             []spot
	Marks, Faults, Drops     []spot
	Kinds                    []arrows
	// Critical has a path for each message, so that each has its own tooltip.
	Critical []arrows
	// Lost says that some message never arrived.
	Lost bool
}

// A spot is a place with a tooltip, and a label if there is room for one.
type spot struct {
	X, Y           float64
	Label, Tooltip string
	// Flipped puts the label on the left, where the right has no room.
	Flipped bool
}

// arrows are messages that look alike, as SVG path data.
type arrows struct {
	Name, Colour, Path string
	Background         bool
}

// A canvas places the events of one window of a trace.
type canvas struct {
	window
	lane float64
}

func (c canvas) x(at time.Duration) float64 {
	return tenths(diagramLeft + (diagramRight-diagramLeft)*float64(at-c.from)/float64(c.length()))
}

func (c canvas) y(node int) float64 { return tenths(diagramTop + (float64(node)-0.5)*c.lane) }

func tenths(v float64) float64 { return math.Round(v*10) / 10 }

func newDiagram(t reports.Trace, w window) diagram {
	w.to = max(w.to, w.from+time.Microsecond) // in a simulation without delay, all happens at once
	lanes := max(t.Processes, 1)
	c := canvas{w, min(widestLane, allLanes/float64(lanes))}
	bottom := tenths(diagramTop + c.lane*float64(lanes))
	d := diagram{Left: diagramLeft, Right: diagramRight, Top: diagramTop, Bottom: bottom, Height: bottom + 24}
	for node := 1; node <= lanes; node += int(math.Ceil(4 / c.lane)) {
		lane := spot{Y: c.y(node)}
		if len(d.Lanes)%int(math.Ceil(letterHeight/max(c.lane, 4))) == 0 {
			lane.Label = fmt.Sprint(node)
		}
		d.Lanes = append(d.Lanes, lane)
	}
	step := time.Duration(math.Round(chart.RoundStep(float64(w.length()), 10)))
	for at := w.from.Truncate(step); at <= w.to; at += step {
		if w.holds(at) {
			d.Ticks = append(d.Ticks, spot{X: c.x(at), Label: at.String()})
		}
	}
	d.addMessages(c, t.Messages)
	d.addEvents(c, t)
	d.addDrops(c, t.Drops)
	return d
}

func (d *diagram) addMessages(c canvas, messages []reports.Message) {
	styles := map[string]int{} // from the whole trace, so that a close-up has the same colours
	for _, m := range messages {
		if _, ok := styles[m.Type]; !ok && !m.Background {
			styles[m.Type] = len(styles)
		}
	}
	inside := where(messages, func(m reports.Message) bool { return m.Sent <= c.to && m.Sent+explanation.Flight(m) >= c.from })
	var thinned []string
	for _, kind := range groupBy(inside, func(m reports.Message) string { return m.Type }) {
		look := arrows{Name: kind[0].Type, Colour: arrowColours[styles[kind[0].Type]%len(arrowColours)]}
		limit := mostArrowsOfType
		if kind[0].Background {
			look.Colour, look.Background, limit = "#b8b8b8", true, mostBackground
		}
		drawn := thin(kind, limit)
		if len(drawn) < len(kind) {
			thinned = append(thinned, fmt.Sprintf("%d of %d %s", len(drawn), len(kind), look.Name))
		}
		var path strings.Builder
		for _, m := range drawn {
			path.WriteString(c.arrow(m))
			d.Lost = d.Lost || m.Received == nil
		}
		look.Path = path.String()
		d.Kinds = append(d.Kinds, look)
	}
	critical := where(inside, func(m reports.Message) bool { return m.Critical })
	for _, m := range thin(critical, mostCritical) {
		d.Critical = append(d.Critical, arrows{Path: c.arrow(m), Name: fmt.Sprintf("%s, sent at %s, took %s", explanation.Hop(m), duration(m.Sent), duration(explanation.Flight(m)))})
	}
	if len(thinned) > 0 {
		d.Caption = "Drawn: " + strings.Join(thinned, ", ") + ", evenly picked, with the slowest. The Chrome trace has them all."
	}
}

// addDrops marks each where it was sent, a little towards its receiver.
func (d *diagram) addDrops(c canvas, drops []reports.Packet) {
	drops = where(drops, func(p reports.Packet) bool { return c.holds(p.Sent) })
	for _, p := range evenly(drops, mostDrops) {
		y := tenths(c.y(p.From) + math.Copysign(c.lane/4, float64(p.To-p.From)))
		d.Drops = append(d.Drops, spot{X: c.x(p.Sent), Y: y, Tooltip: fmt.Sprintf("%s It was sent at %s.", explanation.Drop(p), duration(p.Sent))})
	}
	if len(drops) > mostDrops {
		d.Caption = strings.TrimSpace(fmt.Sprintf("%s Marked: %d of %d dropped packets, evenly picked.", d.Caption, mostDrops, len(drops)))
	}
}

// thin picks messages evenly, and always the slowest.
func thin(messages []reports.Message, limit int) []reports.Message {
	if len(messages) <= limit {
		return messages
	}
	return append(evenly(messages, limit-1), slices.MaxFunc(messages, func(a, b reports.Message) int { return int(explanation.Flight(a) - explanation.Flight(b)) }))
}

func evenly[T any](items []T, limit int) []T {
	picked := make([]T, min(limit, len(items)))
	for i := range picked {
		picked[i] = items[i*len(items)/len(picked)]
	}
	return picked
}

// arrow draws a message. One that never arrived is a stub that ends in a cross.
func (c canvas) arrow(m reports.Message) string {
	x, y := c.x(m.Sent), c.y(m.From)
	if m.Received == nil {
		return fmt.Sprintf("M%g %gl9 %gm-2.5-2.5l5 5m0-5l-5 5", x, y, math.Copysign(9, float64(m.To-m.From)))
	}
	tipX, tipY := c.x(*m.Received), c.y(m.To)
	angle := math.Atan2(tipY-y, tipX-x)
	barb := func(turn float64) string {
		sin, cos := math.Sincos(angle + turn)
		return fmt.Sprintf("%g %g", tenths(tipX-arrowHead*cos), tenths(tipY-arrowHead*sin))
	}
	return fmt.Sprintf("M%g %gL%g %gL%sM%g %gL%s", x, y, tipX, tipY, barb(0.4), tipX, tipY, barb(-0.4))
}

// addEvents labels a mark or a fault only if it clears the label before it.
func (d *diagram) addEvents(c canvas, t reports.Trace) {
	free := map[int]float64{} // by lane, 0 for faults
	label := func(s *spot, lane int, text string) {
		text = fmt.Sprintf("%.24s", summary.OneLine(text))
		start, width := s.X, letterWidth*float64(len([]rune(text))+1)
		if s.Flipped = start+width > diagramRight; s.Flipped {
			start -= width
		}
		if start >= free[lane] {
			s.Label, free[lane] = text, start+width
		}
	}
	marks := where(t.Marks, func(m reports.Mark) bool { return c.holds(m.At) })
	slices.SortStableFunc(marks, func(a, b reports.Mark) int { return int(a.At - b.At) })
	for _, m := range evenly(marks, mostMarks) {
		mark := spot{X: c.x(m.At), Y: c.y(m.Node), Tooltip: fmt.Sprintf("node %d at %s: %s", m.Node, duration(m.At), m.Label)}
		if c.lane > letterHeight {
			label(&mark, m.Node, m.Label)
		}
		d.Marks = append(d.Marks, mark)
	}
	for _, f := range t.Faults {
		if c.holds(f.At) {
			fault := spot{X: c.x(f.At), Tooltip: f.Text + ", at " + duration(f.At)}
			label(&fault, 0, faultLabel(f))
			d.Faults = append(d.Faults, fault)
		}
	}
}
