package page

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/reports/chart"
	"github.com/lossybench/lossybench/internal/reports/texttable"
)

// forPrint draws a panel as the options ask.
func (o Options) forPrint(p panel) *chart.Chart {
	c := p.chart()
	c.Width, c.Height = cmp.Or(o.Width, c.Width), cmp.Or(o.Height, c.Height)
	if o.NoTitle {
		c.Title = ""
	}
	for i, s := range c.Series {
		c.Series[i].Name, c.Series[i].Of = renamed(s.Name, o.Rename), renamed(s.Of, o.Rename)
	}
	return c
}

// renamed replaces whole words of a name, the longest run of them first.
func renamed(name string, renames map[string]string) string {
	var pairs []string
	for _, old := range slices.SortedFunc(maps.Keys(renames), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, delimited(old), "\x00"+renames[old]+"\x01")
	}
	return strings.NewReplacer("\x00", "", "\x01", "").Replace(strings.NewReplacer(pairs...).Replace(delimited(name)))
}

// delimited marks both ends of each word with characters that no series' name has.
func delimited(text string) string {
	return "\x00" + strings.ReplaceAll(text, " ", "\x01 \x00") + "\x01"
}

// checkPrint refuses options that would do nothing, or leave a plot no room.
func (o Options) checkPrint(all []figure) error {
	var names []string
	for _, f := range all {
		for _, p := range f.panels {
			if err := o.forPrint(p).CheckSize(); err != nil {
				return fmt.Errorf("%s: %w", f.title, err)
			}
			for _, s := range p.chart().Series {
				names = appendNew(names, s.Name)
			}
		}
	}
	for _, old := range slices.Sorted(maps.Keys(o.Rename)) {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(delimited(name), delimited(old)) }) {
			return fmt.Errorf("cannot rename: %w", suggest.Unknown("series", old, names))
		}
	}
	return nil
}

// pointsCSV lists what a chart plots, in the units of its axes, with times in seconds.
func pointsCSV(c *chart.Chart) []byte {
	rows := [][]string{{"series", "x", "y", "low", "high", "doubtful"}}
	for _, s := range c.Series {
		for _, p := range s.Points {
			if s.Shape != chart.Markers || s.Name == "" && s.Of != "" {
				p.Low, p.High = math.NaN(), math.NaN()
			}
			rows = append(rows, []string{texttable.CSVText(cmp.Or(s.Name, s.Of)), texttable.CSVNumber(p.X), texttable.CSVNumber(p.Y),
				texttable.CSVNumber(p.Low), texttable.CSVNumber(p.High), strconv.FormatBool(p.Doubtful)})
		}
	}
	var file bytes.Buffer
	_ = csv.NewWriter(&file).WriteAll(rows) // A buffer takes any write.
	return file.Bytes()
}
