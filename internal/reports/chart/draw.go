package chart

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	lineHeight   vg.Length = 13
	labelWidth   vg.Length = 32
	swatchWidth  vg.Length = 18
	markerRadius vg.Length = 3
	// mostLines bounds a title, or a name in the legend.
	mostLines = 3
)

var (
	ink  = color.Gray{Y: 0x22}
	grey = color.Gray{Y: 0x70}
	// Colours are Okabe and Ito's, which most colour-blind readers tell apart.
	Colours = [...]color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x00, 0x00, 0x00, 0xff},
	}
)

func colour(style int) color.Color {
	if style == Neutral {
		return grey
	}
	return Colours[style%len(Colours)]
}

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func dashed(style int) draw.LineStyle {
	return draw.LineStyle{Color: colour(style), Width: 0.9, Dashes: []vg.Length{2.5, 2.5}}
}

func (s Series) line() draw.LineStyle {
	if s.Shape == Dashes {
		return dashed(s.Style)
	}
	line := draw.LineStyle{Color: colour(s.Style), Width: 1.4}
	if s.Shape == Line {
		line.Width = 0.9
	}
	if s.Shape == Steps { // no markers tell these apart in black and white
		line.Dashes = [][]vg.Length{nil, {9, 2}, {5, 1.5, 1.5, 1.5}, {4.5, 1.5}}[s.Style%4]
	}
	return line
}

// drawHeader draws the background, the title and the legend, and returns the room that is left.
func (c *Chart) drawHeader(canvas draw.Canvas) draw.Canvas {
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	canvas = draw.Crop(canvas, 4, -6, 4, -4)
	c.drawTitle(&canvas)
	c.drawLegend(&canvas)
	canvas.Max.Y -= 8
	return canvas
}

func (c *Chart) draw(canvas draw.Canvas) {
	canvas = c.drawHeader(canvas)
	if c.Network != nil {
		c.Network.draw(canvas)
		return
	}
	var xs, ys []float64
	for _, s := range c.Series {
		for _, p := range s.Points {
			xs, ys = append(xs, p.X), append(ys, p.Y)
			if p.High > p.Low {
				ys = append(ys, p.Low, p.High)
			}
		}
	}
	for _, rule := range c.Rules {
		xs = append(xs, rule.X)
	}
	tickRoom := labelWidth
	for _, tick := range c.X.Ticks {
		xs, tickRoom = append(xs, tick.Value), max(tickRoom, textStyle(9.5).Width(tick.Label)+8)
	}
	p := plot.New()
	p.BackgroundColor = nil
	c.X.apply(&p.X, xs, tickRoom/(canvas.Size().X-labelWidth-lineHeight))
	c.Y.apply(&p.Y, ys, lineHeight/max(canvas.Size().Y-2*lineHeight, lineHeight))
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, 3, 4
		axis.Color, axis.Tick.Color = grey, grey
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = textStyle(10).Font, textStyle(9.5).Font
	}
	// Gonum would make room for this label around the mean of the axis's ends,
	// which on a logarithmic one is near the top.
	upright, label := textStyle(10), p.Y.Label.Text
	upright.Rotation, upright.XAlign, upright.YAlign = math.Pi/2, text.XCenter, text.YTop
	p.Y.Label.Text = ""
	left := canvas.Min.X
	canvas.Min.X += lineHeight + 2
	area := p.DataCanvas(canvas)
	// A label that is longer than the axis moves down, and then shrinks, to stay on the page.
	if room := canvas.Size().Y; upright.Width(label) > room {
		upright.Font.Size *= max(0.7, room/upright.Width(label))
		label = shorten(upright, label, room+1)
	}
	canvas.FillText(upright, vg.Point{X: left, Y: min(area.Center().Y, canvas.Max.Y-upright.Width(label)/2)}, label)
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: color.Gray{Y: 0xe4}, Width: 0.5}}, data{c})
	p.Draw(canvas)
}

// drawTitle takes the title's room off the canvas.
func (c *Chart) drawTitle(canvas *draw.Canvas) {
	style := textStyle(11)
	for _, line := range wrap(style, c.Title, canvas.Size().X) {
		canvas.Max.Y -= lineHeight
		canvas.FillText(style, vg.Point{X: canvas.Min.X, Y: canvas.Max.Y}, line)
	}
}

// wrap breaks a text at spaces, and shortens what still does not fit.
func wrap(style text.Style, text string, room vg.Length) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && (len(lines) == mostLines || style.Width(lines[last]+" "+word) <= room) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	for i, line := range lines {
		lines[i] = shorten(style, line, room)
	}
	return lines
}

func shorten(style text.Style, line string, room vg.Length) string {
	const longest = 100 // more than fits, and quick to measure
	letters := []rune(line)
	for keep := min(len(letters), longest); len(letters) > longest || style.Width(line) > room; keep-- {
		letters = letters[:keep]
		line = string(letters) + "…"
	}
	return line
}

// drawLegend puts the names above the plot, where they can hide no data.
func (c *Chart) drawLegend(canvas *draw.Canvas) {
	style := textStyle(9.5)
	style.YAlign = text.YCenter
	x := canvas.Max.X
	entry := func(name string, swatch func(left, right vg.Point)) {
		lines := wrap(style, name, canvas.Size().X-swatchWidth-4)
		length := swatchWidth + 4 + style.Width(name)
		if x+length > canvas.Max.X {
			x, canvas.Max.Y = canvas.Min.X, canvas.Max.Y-lineHeight
		}
		y := canvas.Max.Y + 4
		swatch(vg.Point{X: x, Y: y}, vg.Point{X: x + swatchWidth, Y: y})
		for i, line := range lines {
			if i > 0 {
				canvas.Max.Y -= lineHeight
			}
			canvas.FillText(style, vg.Point{X: x + swatchWidth + 4, Y: canvas.Max.Y + 5}, line)
		}
		x += length + 12
	}
	for _, s := range c.Series {
		if s.Name == "" {
			continue
		}
		entry(s.Name, func(left, right vg.Point) {
			canvas.StrokeLines(s.line(), []vg.Point{left, right})
			if s.Shape == Markers {
				drawMarker(canvas, left.Add(right).Scale(0.5), s.Style, false)
			}
		})
	}
	if c.has(func(p Point) bool { return p.Doubtful && !math.IsInf(p.Y, 1) }) {
		entry("host-bound or saturated", func(_, right vg.Point) { drawMarker(canvas, right.Sub(vg.Point{X: 4}), Neutral, true) })
	}
	if c.has(func(p Point) bool { return math.IsInf(p.Y, 1) }) {
		entry("never finished", func(_, right vg.Point) { drawCross(canvas, right.Sub(vg.Point{X: 4}), Neutral) })
	}
}

func (c *Chart) has(is func(Point) bool) bool {
	return slices.ContainsFunc(c.Series, func(s Series) bool { return slices.ContainsFunc(s.Points, is) })
}

// data draws the series itself, since gonum's plotters refuse infinite values.
type data struct{ *Chart }

func (d data) Plot(canvas draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&canvas)
	placer := func(series int) func(x, y float64) vg.Point {
		sideOffset := d.sideOffset(series)
		return func(x, y float64) vg.Point {
			if math.IsInf(y, 1) {
				return vg.Point{X: toX(x) + sideOffset, Y: canvas.Max.Y + markerRadius}
			}
			return vg.Point{X: toX(x) + sideOffset, Y: toY(y)}
		}
	}
	d.drawRules(canvas, toX)
	for i, s := range d.Series {
		canvas.StrokeLines(s.line(), s.path(placer(i))...)
	}
	for i, s := range d.Series {
		if s.Shape != Markers {
			continue
		}
		place := placer(i)
		for _, point := range s.Points {
			if point.High > point.Low {
				drawInterval(&canvas, place(point.X, point.Low), place(point.X, point.High), s.Style, math.IsInf(point.High, 1))
			}
			if math.IsInf(point.Y, 1) {
				drawCross(&canvas, place(point.X, point.Y), s.Style)
			} else if !math.IsNaN(point.Y) {
				drawMarker(&canvas, place(point.X, point.Y), s.Style, point.Doubtful)
			}
		}
	}
}

// sideOffset moves a series a little off its ticks, so that its markers and intervals
// hide no other's.
func (c *Chart) sideOffset(series int) vg.Length {
	const step, widest vg.Length = 3.5, 12
	var marked []int
	for i, s := range c.Series {
		if s.Shape == Markers {
			marked = append(marked, i)
		}
	}
	rank, gaps := slices.Index(marked, series), vg.Length(len(marked)-1)
	if rank < 0 || gaps == 0 || c.X.Measured {
		return 0
	}
	return (vg.Length(rank) - gaps/2) * min(step, widest/gaps)
}

// path breaks the line at each point that has no finite value.
func (s Series) path(place func(x, y float64) vg.Point) [][]vg.Point {
	lines := [][]vg.Point{nil}
	for _, p := range s.Points {
		if math.IsNaN(p.Y) || math.IsInf(p.Y, 0) {
			lines = append(lines, nil)
			continue
		}
		line, at := &lines[len(lines)-1], place(p.X, p.Y)
		if s.Shape == Steps && len(*line) > 0 {
			*line = append(*line, vg.Point{X: at.X, Y: (*line)[len(*line)-1].Y})
		}
		*line = append(*line, at)
	}
	return lines
}

func (d data) drawRules(canvas draw.Canvas, toX func(float64) vg.Length) {
	style := textStyle(8.5)
	style.Rotation, style.XAlign, style.Color = math.Pi/2, text.XRight, grey
	var labels []Rule
	var labelled vg.Length
	for _, rule := range slices.SortedStableFunc(slices.Values(d.Rules), func(a, b Rule) int { return cmp.Compare(a.X, b.X) }) {
		x, last := toX(rule.X), len(labels)-1
		canvas.StrokeLine2(dashed(rule.Style), x, canvas.Min.Y, x, canvas.Max.Y)
		switch {
		case rule.Label == "":
			continue
		case last >= 0 && x-labelled < lineHeight:
			labels[last].Label += ", " + rule.Label // Two labels this close would overlap.
		default:
			labels = append(labels, rule)
		}
		labelled = x
	}
	for _, rule := range labels {
		canvas.FillText(style, vg.Point{X: toX(rule.X) - 3, Y: canvas.Max.Y - 2}, shorten(style, rule.Label, canvas.Size().Y-8))
	}
}

// drawInterval leaves the cap off an interval that has no upper end.
func drawInterval(canvas *draw.Canvas, low, high vg.Point, style int, open bool) {
	half := vg.Point{X: markerRadius}
	lines := [][]vg.Point{{low, high}, {low.Sub(half), low.Add(half)}}
	if !open {
		lines = append(lines, []vg.Point{high.Sub(half), high.Add(half)})
	}
	canvas.StrokeLines(draw.LineStyle{Color: colour(style), Width: 0.8}, lines...)
}

func drawCross(canvas *draw.Canvas, at vg.Point, style int) {
	up, down := vg.Point{X: markerRadius, Y: markerRadius}, vg.Point{X: markerRadius, Y: -markerRadius}
	canvas.StrokeLines(draw.LineStyle{Color: colour(style), Width: 1.6},
		[]vg.Point{at.Sub(up), at.Add(up)}, []vg.Point{at.Sub(down), at.Add(down)})
}

// drawMarker draws a disc, a triangle, a square, a diamond or a triangle upside down.
func drawMarker(canvas *draw.Canvas, at vg.Point, style int, hollow bool) {
	shape := [...]struct{ corners, turn float64 }{{12, 0}, {3, 0}, {4, 0.5}, {4, 0}, {3, 0.5}}[max(style, 0)%5]
	radius := markerRadius * vg.Length(0.9+1/shape.corners) // so that all look as large
	var outline vg.Path
	for i := 0.0; i < shape.corners; i++ {
		sin, cos := math.Sincos(2 * math.Pi * (i + shape.turn) / shape.corners)
		corner := at.Add(vg.Point{X: vg.Length(sin), Y: vg.Length(cos)}.Scale(radius))
		if i == 0 {
			outline.Move(corner)
		} else {
			outline.Line(corner)
		}
	}
	outline.Close()
	if !hollow {
		canvas.SetColor(colour(style))
		canvas.Fill(outline)
		return
	}
	canvas.SetColor(color.White)
	canvas.Fill(outline)
	canvas.SetLineStyle(draw.LineStyle{Color: colour(style), Width: 1.1})
	canvas.Stroke(outline)
}
