package reports

import (
	"fmt"
	"slices"
	"strings"
)

// A Search is what `lossybench search` was asked, and what it has found so far.
type Search struct {
	// Key is the setting that varies, over Range.
	Key   string `json:"key"`
	Range string `json:"range"`
	// By and Metric are empty in a search for where the conditions stop holding.
	By     string `json:"by,omitempty"`
	Metric string `json:"metric,omitempty"`
	// Within is the width of a narrow bracket, as a share of its lower end.
	Within float64 `json:"within"`
	Budget int     `json:"budget"`
	// Values are those that have cells, in the order in which they were chosen.
	Values  []string      `json:"values"`
	Outcome SearchOutcome `json:"outcome"`
	// Low and High are the ends of the bracket, if there is one.
	Low  string `json:"low,omitempty"`
	High string `json:"high,omitempty"`
	// Answer has the outcome in sentences.
	Answer []string `json:"answer"`
}

// A SearchOutcome is how a search ended.
type SearchOutcome string

// The outcomes of a search.
const (
	SearchFound        SearchOutcome = "found"
	SearchNoBoundary   SearchOutcome = "no-boundary"
	SearchInconclusive SearchOutcome = "inconclusive"
	SearchUnfinished   SearchOutcome = "unfinished"
)

// question is empty for a run that is no search.
func (s *Search) question() string {
	switch {
	case s == nil:
		return ""
	case s.By == "":
		return fmt.Sprintf("--vary %s=%s", s.Key, s.Range)
	default:
		return fmt.Sprintf("--vary %s=%s --by %s --metric %s", s.Key, s.Range, s.By, s.Metric)
	}
}

func searchDifference(stored, asked *Search) string {
	switch {
	case stored.question() == asked.question():
		return ""
	case stored == nil:
		return "it is no search, so resume it with lossybench run"
	default:
		return "it is a search with " + stored.question() + ", so resume it with lossybench search"
	}
}

// Replan stores the cells that a search has added, and its answer so far.
func (w *Writer) Replan(m Manifest) error {
	stored, err := ReadManifest(w.dir)
	if err != nil {
		return err
	}
	before, now := stored.scenarioFields(), m.scenarioFields()
	for name, text := range before {
		file, isFile := strings.CutPrefix(name, filesKey+".")
		if isFile && now[name] != text {
			return fmt.Errorf("the file %s changed during the search: add --resume, which uses the stored copy", file)
		}
	}
	stored.Cells, stored.CellTimeouts, stored.Timeout = slices.Clone(m.Cells), m.CellTimeouts, m.Timeout
	stored.Scenario, stored.Search = m.Scenario, m.Search
	return w.saveManifest(stored)
}
