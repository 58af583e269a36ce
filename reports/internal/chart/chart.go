// Package chart draws one small plot, as SVG or PDF, with gonum/plot. It knows
// nothing of trials.
package chart

import (
	"bytes"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The size fills a phone's screen, or one column of a paper at 70%.
const width, height vg.Length = 330, 240

// A Chart is some series on one pair of axes.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	Rules  []Rule
}

// An Axis takes its range from the data, and is logarithmic where they span
// orders of magnitude.
type Axis struct {
	Label string
	// Format writes the values of ticks.
	Format func(float64) string
	// Ticks, if set, are the only values that were measured, in rising order.
	Ticks []Tick
	// Share fixes the range from 0 to 1.
	Share bool
	// Linear keeps the axis from becoming logarithmic.
	Linear bool
}

// A Tick is a named value.
type Tick struct {
	Value float64
	Label string
}

// A Series is one line, in order of X.
type Series struct {
	Name string
	// Style picks a colour and a marker, from 0. [Neutral] is grey.
	Style  int
	Shape  Shape
	Points []Point
}

// Neutral is the style of a reference that belongs to no one series.
const Neutral = -1

// Shape is how the points of a series are drawn.
type Shape int

// The shapes.
const (
	// Markers are joined by lines, and have bars for their intervals.
	Markers Shape = iota
	// Steps hold each value until the next point.
	Steps
	// Dashes are a plain dashed line.
	Dashes
)

// A Point is a value, which is +Inf for what never finished.
type Point struct {
	X, Y float64
	// Low and High bound the interval, if High > Low.
	Low, High float64
	// Doubtful makes the marker hollow.
	Doubtful bool
}

// A Rule is a dashed vertical line.
type Rule struct {
	X     float64
	Label string
	Style int
}

// SVG returns the chart as one svg element, which is also a whole file.
func (c *Chart) SVG() string {
	canvas := vgsvg.New(width, height)
	c.draw(draw.New(canvas))
	var file bytes.Buffer
	_, _ = canvas.WriteTo(&file) // A buffer takes any write.
	_, element, _ := strings.Cut(file.String(), "<svg")
	// Arial and Helvetica have the widths that the text was laid out with.
	return "<svg" + strings.ReplaceAll(element,
		"font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal",
		"font-family:Liberation Sans,Arial,Helvetica,sans-serif")
}

// WritePDF writes the chart as a page of its own size, with its font embedded.
func (c *Chart) WritePDF(w io.Writer) error {
	canvas := vgpdf.New(width, height)
	c.draw(draw.New(windows1252{canvas}))
	_, err := canvas.WriteTo(w)
	return err
}

// windows1252 gives vgpdf its text in the encoding of the font that it embeds.
// It would print the two bytes of µ as two letters.
type windows1252 struct{ *vgpdf.Canvas }

func (c windows1252) FillString(face font.Face, at vg.Point, text string) {
	encoded, _ := encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(text)
	c.Canvas.FillString(face, at, encoded)
}
