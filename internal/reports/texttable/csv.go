package texttable

import (
	"math"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// CSVText keeps a spreadsheet from taking a user's words for a formula.
func CSVText(value string) string {
	// Where the decimal mark is a comma, a spreadsheet starts a cell at each semicolon.
	cells := strings.Split(strings.TrimSpace(summary.OneLine(value)), ";")
	for i, cell := range cells {
		number, err := strconv.ParseFloat(cell, 64)
		if (err != nil || math.IsInf(number, 0)) && strings.IndexAny(strings.TrimLeft(cell, ` "`), "=+-@") == 0 {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}

// CSVNumber is empty for what is unknown, and Inf for what never finished, as pandas and R read them.
func CSVNumber(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case math.IsInf(value, 1):
		return "Inf"
	default:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
}
