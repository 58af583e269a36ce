package link

import (
	_ "embed" // for the preset
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/textfile"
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
	// OneWay says that the file held one-way delays, which RTT has doubled.
	OneWay bool
}

// A Reading says how the file of a matrix was understood.
type Reading struct {
	// Summary gives the unit and the range of the entries, and what was left out.
	Summary string
	// Doubts say where the file could mean something else. A new run must refuse them.
	Doubts []error
	// BareZeros holds the pairs of regions whose entry is a 0 without a unit, which
	// some tools write for "not measured".
	BareZeros map[[2]int]bool
}

// Presets names the built-in matrices.
func Presets() []string { return []string{"azure"} }

// LoadMatrix returns one of [Presets].
func LoadMatrix(preset string) (*Matrix, error) {
	if preset != "azure" {
		return nil, suggest.Unknown("preset", preset, Presets())
	}
	matrix, _, err := ParseMatrix(preset, azure, false)
	return matrix, err
}

// ParseMatrix reads the text of a file of round trips, or of one-way delays.
func ParseMatrix(name, text string, oneWay bool) (*Matrix, Reading, error) {
	m := &Matrix{Name: name, OneWay: oneWay}
	reading, err := m.read(text)
	if err != nil {
		return nil, Reading{}, fmt.Errorf("matrix %s: %w", name, err)
	}
	return m, reading, nil
}

func (m *Matrix) read(text string) (Reading, error) {
	s, err := readSheet(text)
	if err != nil {
		return Reading{}, err
	}
	m.Regions = s.regions
	for range m.Regions {
		m.RTT = append(m.RTT, slices.Repeat([]time.Duration{Blank}, len(m.Regions)))
	}
	unit, unitDoubt := s.unit()
	mark := s.decimalMark()
	reading := Reading{BareZeros: map[[2]int]bool{}}
	usesUnit := false
	for _, e := range s.entries {
		err := m.add(e, unit, mark)
		if err != nil {
			return Reading{}, fmt.Errorf("line %d: from %q to %q: %w", e.line, m.Regions[e.from], m.Regions[e.to], err)
		}
		number, bare := bareNumber(e.text)
		usesUnit = usesUnit || bare && number != 0
		if bare && number == 0 && e.from != e.to {
			reading.BareZeros[[2]int{e.from, e.to}] = true
		}
	}
	if usesUnit && unitDoubt != nil {
		reading.Doubts = append(reading.Doubts, unitDoubt)
	}
	if err := s.checkKind(m.OneWay); err != nil {
		reading.Doubts = append(reading.Doubts, err)
	}
	m.mirrorTriangle()
	reading.Summary = strings.Join(append([]string{m.summary(unit, usesUnit)}, s.remarks...), "; ")
	return reading, nil
}

func (m *Matrix) add(e entry, unit, decimalMark string) error {
	roundTrip, err := parseEntry(e.text, unit, decimalMark)
	if err != nil {
		return err
	}
	if m.OneWay {
		roundTrip *= 2
	}
	earlier := m.RTT[e.from][e.to]
	if earlier != Blank && earlier != roundTrip {
		return errors.New("an earlier line gives another time: keep one line for each pair, such as the median")
	}
	m.RTT[e.from][e.to] = roundTrip
	return nil
}

func (m *Matrix) summary(unit string, usesUnit bool) string {
	kind := "round trips"
	if m.OneWay {
		kind = "one-way delays"
	}
	switch {
	case !usesUnit:
		unit = "the unit of each entry"
	case unit == "":
		unit = defaultUnit + ", as the file states no unit"
	}
	summary := fmt.Sprintf("read as %s in %s", kind, unit)
	longest := slices.Max(slices.Concat(m.RTT...))
	if longest == Blank {
		return summary
	}
	return fmt.Sprintf("%s; the longest round trip is %v", summary, longest)
}

// CheckZeros refuses a link between that many nodes whose delay comes from one of
// [Reading.BareZeros].
func (n Network) CheckZeros(nodes int, bareZeros map[[2]int]bool) error {
	for from, to := range n.distinctLinks(nodes) {
		a, b := n.regionOf(from), n.regionOf(to)
		if bareZeros[[2]int{a, b}] {
			return fmt.Errorf(`matrix %s: the 0 from %q to %q could mean "no delay" or "not measured": write 0ms, or leave the entry blank`,
				n.Matrix.Name, n.Matrix.Regions[a], n.Matrix.Regions[b])
		}
	}
	return nil
}

// CheckRegion refuses a name that is none of the matrix's regions.
func (m *Matrix) CheckRegion(name string) error {
	if indexOfRegion(m.Regions, name) < 0 {
		return fmt.Errorf("matrix %s: %w", m.Name, suggest.Unknown("region", name, m.Regions))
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
	name = textfile.Tidy(name)
	return slices.IndexFunc(regions, func(region string) bool { return strings.EqualFold(region, name) })
}
