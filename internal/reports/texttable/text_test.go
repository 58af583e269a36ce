package texttable

import (
	"strings"
	"testing"
)

func TestWideTablesLoseNothing(t *testing.T) {
	figure := strings.Repeat("9", 90)
	var d Document
	d.Add(Table{Title: "One label", Columns: []string{"cell", "figure", "unused"}, Labels: 1,
		Rows: [][]string{{"Election/algo=bully/transport=quic/nodes=15", figure, Blank}}})
	d.Add(Table{Title: "Many", Columns: []string{"workload", "nodes", "faults", "figure"}, Labels: 3,
		Rows: [][]string{{"ring", "5", "1s partition 1-2|3-5", figure}, {"bully", "5", "1s partition 1-2|3-5", figure}}})
	var out strings.Builder
	if err := d.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range strings.Lines(strings.ReplaceAll(out.String(), "─", "")) {
		got = append(got, strings.Join(strings.Fields(strings.ReplaceAll(line, figure, "9")), " "))
	}
	want := `One label
cell figure

Election/algo=bully/ 9
transport=quic/nodes=15

Many
workload nodes case figure

ring 5 (1) 9
bully 5 (1) 9
(1) faults=1s partition 1-2|3-5`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", out.String())
	}
}

func TestColumnsLineUpAroundWideLetters(t *testing.T) {
	table := Table{Columns: []string{"site", "n"}, Labels: 1, Rows: [][]string{{"東京都", "1"}, {"Zu\u0308rich", "250"}}}
	if got, want := table.Text(), "site      n\n────────────\n東京都    1\nZu\u0308rich  250\n"; got != want {
		t.Errorf("the text is:\n%s", got)
	}
	if got, want := table.markdown(), "| site   |   n |\n|:-------|----:|\n| 東京都 |   1 |\n| Zu\u0308rich | 250 |\n"; got != want {
		t.Errorf("the Markdown is:\n%s", got)
	}
}
