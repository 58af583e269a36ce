package chart

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestCrowdedChartKeepsItsTextsApart(t *testing.T) {
	axis := Axis{Format: func(value float64) string { return fmt.Sprint(value) }}
	c := Chart{Title: "<text a title", X: axis, Y: axis, Rules: []Rule{{X: 0.5, Label: "pause"}, {X: 0.51, Label: "resume"}, {X: 0.9, Label: "heal"}}}
	for i := range Colours {
		name := fmt.Sprint(strings.Repeat("1s partition leader|rest; ", 4*(i%2)), "number", i)
		c.Series = append(c.Series, Series{Name: name, Style: i, Points: []Point{{X: 0, Y: 1}, {X: 1, Y: 2}}})
	}
	svg := c.SVG()
	for _, want := range []string{">pause, resume<", ">heal<", "number1<", "number5<"} {
		if !strings.Contains(svg, want) {
			t.Errorf("the chart lacks %q", want)
		}
	}
	if height := c.plotHeight(c.size()); height < usualPlotHeight {
		t.Errorf("the legend leaves the plot %g points", height)
	}
	texts := regexp.MustCompile(`<text textLength="([\d.]+)" [^>]*x="([\d.]+)" y="([-\d.]+)"[^>]*>([^<]*number\d)<`).FindAllStringSubmatch(svg, -1)
	if len(texts) != len(c.Series) {
		t.Fatalf("%d of %d names have a fixed width", len(texts), len(c.Series))
	}
	ends := map[string]float64{}
	for _, text := range texts {
		width, _ := strconv.ParseFloat(text[1], 64)
		x, _ := strconv.ParseFloat(text[2], 64)
		if x-float64(swatchWidth) < ends[text[3]] || x+width > defaultWidth {
			t.Errorf("%q runs into its neighbour, or off the chart", text[4])
		}
		ends[text[3]] = x + width
	}
}
