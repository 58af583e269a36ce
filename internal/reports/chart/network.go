package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	routerRadius vg.Length = 4.5
	nodeRadius   vg.Length = 2.5
	// networkMargin leaves room for the names of the outer vertices.
	networkMargin vg.Length = 16
)

// A Network is a graph that a chart draws in place of axes and series.
type Network struct {
	Vertices []Vertex
	Links    []Link
}

// A Vertex is a router, or else a node.
type Vertex struct {
	Name     string
	IsRouter bool
	// At is nil if the drawing is to choose a place. Its unit does not matter, and Y points up.
	At *Place
}

// A Place is a point of the plane.
type Place struct{ X, Y float64 }

// A Link joins two vertices, by their indexes.
type Link struct {
	A, B int
	// Label has one entry for each line.
	Label []string
	// Load, from 0 to 1, sets the width.
	Load         float64
	IsBottleneck bool
}

func (n *Network) draw(canvas draw.Canvas) {
	at := fit(n.layOut(), draw.Crop(canvas, networkMargin, -networkMargin, networkMargin, -networkMargin/2).Rectangle)
	labels := labeller{canvas: canvas}
	for _, l := range n.Links {
		canvas.StrokeLines(draw.LineStyle{Color: l.colour(color.Gray{Y: 0xb0}), Width: vg.Length(0.6 + 2*l.Load)}, []vg.Point{at[l.A], at[l.B]})
		labels.lines = append(labels.lines, [2]vg.Point{at[l.A], at[l.B]})
	}
	for i, v := range n.Vertices {
		reach := vg.Point{X: v.radius(), Y: v.radius()}
		box := vg.Rectangle{Min: at[i].Sub(reach), Max: at[i].Add(reach)}
		labels.taken = append(labels.taken, box)
		if v.IsRouter {
			canvas.SetColor(colour(0))
			canvas.Fill(box.Path())
		} else {
			canvas.DrawGlyphNoClip(draw.GlyphStyle{Color: ink, Radius: nodeRadius, Shape: draw.CircleGlyph{}}, at[i])
		}
	}
	// Labels are placed in order of their importance, for as long as there is room.
	labelLinks := func(bottleneck bool) {
		for _, l := range n.Links {
			if l.IsBottleneck == bottleneck {
				labels.place(l.Label, 8, l.colour(grey), at[l.A].Add(at[l.B]).Scale(0.5), 2.5)
			}
		}
	}
	labelVertices := func(routers bool) {
		for i, v := range n.Vertices {
			if v.IsRouter == routers {
				labels.place([]string{v.Name}, 9, ink, at[i], v.radius()+1.5)
			}
		}
	}
	labelLinks(true)
	labelVertices(true)
	labelVertices(false)
	labelLinks(false)
}

func (v Vertex) radius() vg.Length {
	if v.IsRouter {
		return routerRadius
	}
	return nodeRadius
}

func (l Link) colour(usual color.Color) color.Color {
	if l.IsBottleneck {
		return colour(1)
	}
	return usual
}

// fit scales places alike in both directions, and centres them in an area.
func fit(places []Place, area vg.Rectangle) []vg.Point {
	low, high := bounds(places)
	scale := min(float64(area.Size().X)/max(high.X-low.X, tiny), float64(area.Size().Y)/max(high.Y-low.Y, tiny))
	centre := area.Min.Add(area.Max).Scale(0.5)
	points := make([]vg.Point, len(places))
	for i, p := range places {
		points[i] = centre.Add(vg.Point{X: vg.Length((p.X - (low.X+high.X)/2) * scale), Y: vg.Length((p.Y - (low.Y+high.Y)/2) * scale)})
	}
	return points
}

// A labeller puts each text where it hides nothing else.
type labeller struct {
	canvas draw.Canvas
	taken  []vg.Rectangle
	lines  [][2]vg.Point
}

// place tries each side of a point, and prefers one that no link crosses. It leaves out a text that fits on none.
func (l *labeller) place(lines []string, size vg.Length, ink color.Color, beside vg.Point, gap vg.Length) {
	const widest = 90
	style := textStyle(size)
	style.Color, style.XAlign, style.YAlign = ink, text.XCenter, text.YCenter
	lines = slices.Clone(lines)
	half := vg.Point{Y: (size + 1) * vg.Length(len(lines)) / 2}
	for i := range lines {
		lines[i] = shorten(style, lines[i], widest)
		half.X = max(half.X, style.Width(lines[i])/2)
	}
	var free []vg.Rectangle
	for _, side := range []vg.Point{{Y: 1}, {Y: -1}, {X: 1}, {X: -1}, {X: 1, Y: 1}, {X: -1, Y: 1}, {X: 1, Y: -1}, {X: -1, Y: -1}} {
		// At a corner, the two gaps together would part a text from its point.
		near := gap / vg.Length(math.Hypot(float64(side.X), float64(side.Y)))
		centre := beside.Add(vg.Point{X: side.X * (half.X + near), Y: side.Y * (half.Y + near)})
		box := vg.Rectangle{Min: centre.Sub(half), Max: centre.Add(half)}
		if l.isFree(box) {
			free = append(free, box)
		}
	}
	if len(free) == 0 || len(lines) == 0 {
		return
	}
	box := free[max(slices.IndexFunc(free, l.isUncrossed), 0)]
	l.taken = append(l.taken, box)
	for i, line := range lines {
		l.canvas.FillText(style, vg.Point{X: box.Min.X + half.X, Y: box.Max.Y - (size+1)*(vg.Length(i)+0.5) + 1}, line)
	}
}

func (l *labeller) isFree(box vg.Rectangle) bool {
	return l.canvas.Contains(box.Min) && l.canvas.Contains(box.Max) && !slices.ContainsFunc(l.taken, func(other vg.Rectangle) bool {
		return box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y
	})
}

func (l *labeller) isUncrossed(box vg.Rectangle) bool {
	inside := draw.Canvas{Rectangle: box}
	return !slices.ContainsFunc(l.lines, func(line [2]vg.Point) bool { return len(inside.ClipLinesXY(line[:])) > 0 })
}
