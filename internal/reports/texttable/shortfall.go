package texttable

import (
	"fmt"
	"strings"

	"github.com/lossybench/lossybench/internal/reports/summary"
)

// shortfalls says what the chosen means and percentiles need, where a cell has too little.
func shortfalls(s *summary.Summary, chosen summary.Selection) []string {
	var ofTrials, ofMessages []string
	mostNeeded := 0
	for _, m := range chosen {
		if m.IsMedian() {
			continue
		}
		trials, fewMessages := 0, false
		for _, c := range s.Cells {
			e := c.Estimate(m)
			trials = max(trials, e.Needed*len(c.Trials)/max(1, e.Trials)) // Some trials may not measure it.
			fewMessages = fewMessages || m.IsPercentile() && c.Loads > 0 && !e.Known()
		}
		if trials > 0 {
			ofTrials, mostNeeded = append(ofTrials, fmt.Sprintf("%d for %s", trials, m)), max(mostNeeded, trials)
		}
		if fewMessages {
			ofMessages = append(ofMessages, fmt.Sprintf("%d for %s", m.SamplesNeeded(), m))
		}
	}
	var lines []string
	if len(ofTrials) > 0 && s.Manifest.Search == nil {
		lines = append(lines, fmt.Sprintf("Too few trials: for an interval, each cell needs %s.", strings.Join(ofTrials, ", ")),
			fmt.Sprintf("To add trials: lossybench run --resume --trials %d --out DIR", mostNeeded))
	}
	if len(ofMessages) > 0 {
		lines = append(lines, fmt.Sprintf("Too few messages: each cell's loads together need %s.", strings.Join(ofMessages, ", ")))
	}
	return lines
}
