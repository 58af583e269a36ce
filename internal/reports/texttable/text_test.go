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
