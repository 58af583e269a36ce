package explanation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// mostFaultsTold bounds the faults in the story of a violation.
const mostFaultsTold = 40

type happening struct {
	at   time.Duration
	text string
}

// Violation says what a trial's check found, and tells its faults and the operations
// of its witness in order of time.
func Violation(t *reports.Trial) string {
	var text strings.Builder
	end := t.Elapsed
	var story []happening
	if t.Witness == nil {
		fmt.Fprintf(&text, "What the check found:\n  %s\n", strings.ReplaceAll(t.Error, "\n", "\n  "))
		story = append(story, happening{end, "the trial ends with the violation"})
	} else {
		fmt.Fprintf(&text, "What the check found:\n  %s.\n", t.Witness.Claim)
		end = 0
		for _, op := range t.Witness.Operations {
			story, end = append(story, operationTold(op)...), max(end, op.Called, op.Returned)
		}
	}
	faults := faultsTold(t.Faults, end)
	story = slices.Concat(faults[max(len(faults)-mostFaultsTold, 0):], story)
	slices.SortStableFunc(story, func(a, b happening) int { return cmp.Compare(a.at, b.at) })
	text.WriteString("\nWhat happened, from the trial's start:\n")
	for _, h := range story {
		fmt.Fprintf(&text, "%14s  %s\n", Millis(h.at), summary.OneLine(h.text))
	}
	switch {
	case len(faults) == 0:
		text.WriteString("\nNo fault came before the violation.\n")
	case len(faults) > mostFaultsTold:
		fmt.Fprintf(&text, "\nThe first %d entries of its faults are left out.\n", len(faults)-mostFaultsTold)
	}
	return text.String()
}

func operationTold(op reports.WitnessedOperation) []happening {
	what := op.Request
	if op.Final {
		what += " (a final read)"
	}
	asked := happening{op.Called, fmt.Sprintf("node %d is asked: %s", op.Node, what)}
	if op.Answer == "" {
		asked.text += ". It never answers, so this may take effect at any later time"
		return []happening{asked}
	}
	return []happening{asked, {op.Returned, fmt.Sprintf("node %d answers %s: %s", op.Node, op.Request, op.Answer)}}
}

// faultsTold leaves out those that came too late to be a cause.
func faultsTold(faults []reports.Fault, end time.Duration) (told []happening) {
	for _, f := range faults {
		if f.At > end {
			break
		}
		line, words := "FAULT '"+f.Text+"'", strings.Fields(strings.ToLower(f.Text))
		switch {
		case !slices.Contains(words, f.Action) && f.Action == "kill":
			continue // A restart begins so.
		case !slices.Contains(words, f.Action):
			line += " ends"
		case slices.Contains([]string{"kill", "crash", "stop", "restart", "pause", "skew"}, f.Action):
			line += " hits " + nodesText(f.Nodes)
		}
		told = append(told, happening{f.At, line})
	}
	return told
}

func nodesText(ids []int) string {
	var texts []string
	for _, id := range ids {
		texts = append(texts, strconv.Itoa(id))
	}
	if len(ids) == 1 {
		return "node " + texts[0]
	}
	return "nodes " + strings.Join(texts, ", ")
}
