// Package chart draws one small plot, as SVG or PDF, with gonum/plot. It knows
// nothing of trials.
package chart

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// The default size fills a phone's screen, or one column of a paper at 70%.
const defaultWidth, defaultHeight = 330, 240

// The limits of a size, in points. leastPlotHeight is what the title and the legend must leave.
const (
	leastSide, mostSide = 100, 3000
	leastPlotHeight     = 70
	// A chart of the default size grows to leave usualPlotHeight.
	usualPlotHeight = 160
)

// A Chart is some series on one pair of axes.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
	Rules  []Rule
	// Network, if set, takes the place of all these but the title.
	Network *Network
	// Width and Height are in points, and zero for the default. Text has one size in all charts.
	Width, Height float64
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
	// Tail is for shares, on a logarithmic scale that ends at 1.
	Tail bool
	// Linear keeps the axis from becoming logarithmic.
	Linear bool
	// Measured says that the values are results, so no marker may be moved aside.
	Measured bool
}

// A Tick is a named value.
type Tick struct {
	Value float64
	Label string
}

// A Series is one line, in order of X.
type Series struct {
	Name string
	// Of says what a series without a name in the legend shows.
	Of string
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
	// Line is thin and solid, for points that are too many or too jagged for the others.
	Line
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

func (c *Chart) size() (width, height vg.Length) {
	width, height = vg.Length(cmp.Or(c.Width, defaultWidth)), vg.Length(cmp.Or(c.Height, defaultHeight))
	if c.Height == 0 {
		height += max(0, usualPlotHeight-c.plotHeight(width, height))
	}
	return width, height
}

// plotHeight is what the title and the legend leave. It is negative if they do not fit.
func (c *Chart) plotHeight(width, height vg.Length) vg.Length {
	return c.drawHeader(draw.New(vgsvg.New(width, height))).Size().Y
}

// CheckSize refuses a size that was set and that the chart cannot be drawn in.
func (c *Chart) CheckSize() error {
	if c.Width == 0 && c.Height == 0 {
		return nil
	}
	width, height := c.size()
	if fits := min(width, height) >= leastSide && max(width, height) <= mostSide; !fits {
		return fmt.Errorf("a plot's width and height must each be from %dpt (3.6cm) to %dpt", leastSide, mostSide)
	}
	if lack := leastPlotHeight - c.plotHeight(width, height); lack > 0 {
		return fmt.Errorf("the title and the legend leave too little room: make the plot at least %.0fpt higher", math.Ceil(float64(lack)))
	}
	return nil
}

// SVG returns the chart as one svg element, which is also a whole file.
func (c *Chart) SVG() string {
	canvas := &measuredSVG{Canvas: vgsvg.New(c.size())}
	c.draw(draw.New(canvas))
	var file bytes.Buffer
	_, _ = canvas.WriteTo(&file) // A buffer takes any write.
	_, element, _ := strings.Cut(file.String(), "<svg")
	// A browser's font may be another, or be rounded to pixels. Its texts would then run into each other.
	parts := strings.Split(element, "<text ")
	for i, width := range canvas.widths {
		parts[i+1] = fmt.Sprintf(`textLength="%.2f" lengthAdjust="spacingAndGlyphs" %s`, width, parts[i+1])
	}
	// Arial and Helvetica have the widths that the text was laid out with.
	return "<svg" + strings.ReplaceAll(strings.Join(parts, "<text "),
		"font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal",
		"font-family:Liberation Sans,Arial,Helvetica,sans-serif;text-rendering:geometricPrecision")
}

// A measuredSVG keeps the width of each text that it draws.
type measuredSVG struct {
	*vgsvg.Canvas
	widths []vg.Length
}

func (c *measuredSVG) FillString(face font.Face, at vg.Point, text string) {
	c.widths = append(c.widths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}

// WritePDF writes the chart as a page of its own size, with its font embedded.
func (c *Chart) WritePDF(w io.Writer) error {
	canvas := vgpdf.New(c.size())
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
