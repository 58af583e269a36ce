package link

import (
	_ "embed" // for the preset
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/lossybench/lossybench/internal/base/suggest"
)

// azure holds median round trips in milliseconds over the 30 days to 2 July
// 2026, from Microsoft's "Azure network round-trip latency statistics" (CC BY 4.0).
//
//go:embed azure.csv
var azure string

// MaxMatrixBytes is the size of the largest matrix file.
const MaxMatrixBytes = 8 << 20

const maxRegions = 1000

// Blank stands in a [Matrix] for a round trip that its file does not give.
const Blank time.Duration = -1

// A Matrix holds the round trips between regions.
type Matrix struct {
	// Name is the preset or the file that it came from.
	Name    string
	Regions []string
	// RTT[from][to] is in the order of Regions.
	RTT [][]time.Duration
	// Warnings say where the file may not mean what it was read as.
	Warnings []string
	// OneWay says that the file held one-way delays, which RTT has doubled.
	OneWay bool

	// captions is the text around the file's table.
	captions []string
}

// Presets names the built-in matrices.
func Presets() []string { return []string{"azure"} }

// LoadMatrix returns one of [Presets].
func LoadMatrix(preset string) (*Matrix, error) {
	if preset != "azure" {
		return nil, suggest.Unknown("preset", preset, Presets())
	}
	return ParseMatrix(preset, azure)
}

// ParseMatrix reads the text of a CSV file of round trips.
func ParseMatrix(name, text string) (*Matrix, error) { return parseNamedMatrix(name, text, false) }

// ParseOneWayMatrix reads the text of a CSV file of one-way delays.
func ParseOneWayMatrix(name, text string) (*Matrix, error) { return parseNamedMatrix(name, text, true) }

func parseNamedMatrix(name, text string, oneWay bool) (*Matrix, error) {
	matrix, err := parseMatrix(text)
	if err != nil {
		return nil, fmt.Errorf("matrix %s: %w", name, err)
	}
	matrix.Name, matrix.OneWay = name, oneWay
	matrix.warnOfOtherKind()
	if oneWay {
		matrix.double()
	}
	matrix.warnOfZeros()
	for i, warning := range matrix.Warnings {
		matrix.Warnings[i] = fmt.Sprintf("matrix %s %s", name, warning)
	}
	return matrix, nil
}

func (m *Matrix) warnOfOtherKind() {
	switch oneWay := slices.ContainsFunc(m.captions, saysOneWay); {
	case oneWay && !m.OneWay:
		m.Warnings = append(m.Warnings, "says that it holds one-way delays, but its entries are read as round trips: add --matrix-one-way")
	case !oneWay && m.OneWay && slices.ContainsFunc(m.captions, saysRoundTrip):
		m.Warnings = append(m.Warnings, "says that it holds round trips, but with --matrix-one-way its entries are read as one-way delays")
	}
}

func (m *Matrix) double() {
	for _, row := range m.RTT {
		for to, delay := range row {
			if delay != Blank {
				row[to] = 2 * delay
			}
		}
	}
}

// warnOfZeros is for files in which a zero stands for "not measured".
func (m *Matrix) warnOfZeros() {
	var first string
	count := 0
	for from, row := range m.RTT {
		for to, roundTrip := range row {
			if from == to || roundTrip != 0 {
				continue
			}
			if count++; count == 1 {
				first = fmt.Sprintf("from %q to %q", m.Regions[from], m.Regions[to])
			}
		}
	}
	if count == 0 {
		return
	}
	if count > 1 {
		first += fmt.Sprintf(" (and %d more off the diagonal)", count-1)
	}
	m.Warnings = append(m.Warnings, "has a zero "+first+", which means no delay: leave a cell blank if it was not measured")
}

// CheckRegion refuses a name that is none of the matrix's regions.
func (m *Matrix) CheckRegion(name string) error {
	if indexOfRegion(m.Regions, name) < 0 {
		return fmt.Errorf("matrix %s: %w", m.Name, unknownRegion(name, m.Regions))
	}
	return nil
}

func (m *Matrix) hasBlankDiagonal() bool {
	for i, row := range m.RTT {
		if row[i] == Blank {
			return true
		}
	}
	return false
}

// mirrorTriangle completes a matrix that gives each pair only once. A lone
// blank in a full matrix stays, since it is more likely a slip.
func (m *Matrix) mirrorTriangle() {
	for a := range m.RTT {
		for b := range a {
			if m.RTT[a][b] != Blank && m.RTT[b][a] != Blank {
				return
			}
		}
	}
	for a := range m.RTT {
		for b := range a {
			given := max(m.RTT[a][b], m.RTT[b][a])
			m.RTT[a][b], m.RTT[b][a] = given, given
		}
	}
}

func indexOfRegion(regions []string, name string) int {
	name = tidy(name)
	return slices.IndexFunc(regions, func(region string) bool { return strings.EqualFold(region, name) })
}

// tidy makes each run of white space one space, trims it, and gives each accented letter one spelling.
func tidy(text string) string { return norm.NFC.String(strings.Join(strings.Fields(text), " ")) }

func unknownRegion(name string, regions []string) error {
	return suggest.Unknown("region", name, regions)
}
