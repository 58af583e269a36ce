package page

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	mostWitnesses     = 6
	mostWitnessFaults = 6
	// The measures of the drawing, in its own units.
	witnessLeft, witnessRight = 130.0, 950.0
	witnessTop, witnessRow    = 26.0, 40.0
	// A row has room for longestLabel letters, and a time needs timeWidth.
	longestLabel, timeWidth = 125, 72.0
)

// A violationDrawing is a trial's witness, laid out for witness.html.
type violationDrawing struct {
	Title, Claim        string
	Top, Bottom, Height float64
	Rows                []operationBar
	Ticks, Faults       []spot
}

// An operationBar runs from an operation's call to its return.
type operationBar struct {
	Node, Client, Outcome string
	Y, From, To           float64
	Text                  spot
}

// violationDrawings draws the first violation of some cells.
func violationDrawings(s *summary.Summary) (drawings []violationDrawing) {
	hasWitness := func(t *reports.Trial) bool { return t.Witness != nil && len(t.Witness.Operations) > 0 }
	cells := where(s.Cells, func(c *summary.Cell) bool { return slices.ContainsFunc(c.Trials, hasWitness) })
	for _, c := range spread(cells, mostWitnesses, func(c *summary.Cell) string { return c.Workload }) {
		t := c.Trials[slices.IndexFunc(c.Trials, hasWitness)]
		drawing := drawWitness(t.Witness, t.Faults)
		drawing.Title = fmt.Sprintf("%s, trial %d", cellName(s, c.Cell), t.Number)
		drawings = append(drawings, drawing)
	}
	return drawings
}

// moments are spaced evenly, since only their order matters, and a call that takes
// microseconds may lie seconds from the next.
type moments []time.Duration

func (m moments) x(at time.Duration) float64 {
	place, _ := slices.BinarySearch(m, at)
	return tenths(witnessLeft + (witnessRight-witnessLeft)*float64(place)/float64(max(len(m)-1, 1)))
}

func drawWitness(w *reports.Witness, faults []reports.Fault) violationDrawing {
	var times moments
	for _, op := range w.Operations {
		times = append(times, op.Called, op.Returned)
	}
	first, last := slices.Min(times), slices.Max(times)
	faults = evenly(where(faults, func(f reports.Fault) bool { return f.At >= first && f.At <= last }), mostWitnessFaults)
	for _, f := range faults {
		times = append(times, f.At)
	}
	slices.Sort(times)
	times = slices.Compact(times)

	bottom := witnessTop + witnessRow*float64(len(w.Operations)) + 8
	d := violationDrawing{Claim: w.Claim, Top: witnessTop, Bottom: bottom, Height: bottom + 24}
	free := 0.0
	for _, at := range times {
		tick := spot{X: times.x(at)}
		if tick.X >= free {
			tick.Label, free = at.Round(time.Microsecond).String(), tick.X+timeWidth
		}
		d.Ticks = append(d.Ticks, tick)
	}
	for _, f := range faults {
		d.Faults = append(d.Faults, spot{X: times.x(f.At), Label: faultLabel(f), Tooltip: f.Text})
	}
	for i, op := range w.Operations {
		d.Rows = append(d.Rows, barOf(op, times, witnessTop+witnessRow*float64(i+1)-8))
	}
	return d
}

func barOf(op reports.WitnessedOperation, times moments, y float64) operationBar {
	bar := operationBar{Node: fmt.Sprint("node ", op.Node), Client: op.Client, Outcome: op.Outcome, Y: y, From: times.x(op.Called), To: times.x(op.Returned)}
	if op.Outcome == "unknown" {
		bar.To = diagramRight + 20
	}
	if op.Final {
		bar.Client = "final read"
	}
	text := summary.OneLine(fmt.Sprintf("#%d %s → %s", op.ID, op.Request, cmp.Or(op.Answer, "no answer")))
	bar.Text = spot{X: bar.From, Label: text, Tooltip: fmt.Sprintf("%s, from %s to %s", text, op.Called, op.Returned)}
	if utf8.RuneCountInString(text) > longestLabel {
		bar.Text.Label = fmt.Sprintf("%.*s…", longestLabel-1, text)
	}
	width := (letterWidth + 0.7) * float64(utf8.RuneCountInString(bar.Text.Label))
	bar.Text.X = tenths(min(bar.From, diagramRight-width))
	return bar
}
