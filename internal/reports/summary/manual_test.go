package summary

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/network/link"
)

var update = flag.Bool("update", false, "write the declarations into the manual")

// wantTable checks the rows of the table in docs/results.md that has this heading.
func wantTable(t *testing.T, heading string, rows []string) {
	t.Helper()
	const path = "../../../docs/results.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	heading += "\n" + strings.Repeat("|---", strings.Count(heading, "|")-1) + "|\n"
	before, rest, found := strings.Cut(string(page), heading)
	got, after, _ := strings.Cut(rest, "\n\n")
	want := strings.Join(rows, "\n")
	switch {
	case !found:
		t.Fatalf("%s has no table that starts with %q", path, heading)
	case *update:
		if err := os.WriteFile(path, []byte(before+heading+want+"\n\n"+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Errorf("run go test ./reports/internal/summary -run Manual -update, since %s should have:\n%s", path, want)
	}
}

func TestTheManualDefinesEachFigure(t *testing.T) {
	var rows []string
	seen := map[string]bool{}
	for _, d := range descriptions() {
		found, _ := lookUp(d.metric.name, nil)
		if d.help == "" || seen[d.key] || found != d.metric {
			t.Errorf("%s needs help, and a name and a key of its own", d.key)
		}
		seen[d.key] = true
		help := d.help
		if cmp.Or(d.storedAs, d.key) != d.key {
			help += " A trial stores it as `" + d.storedAs + "`."
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", d.key, cmp.Or(string(d.metric.Better()), "neither"), help))
	}
	wantTable(t, "| Figure | Better | Meaning |", rows)
}

func TestTheManualDefinesEachLinkSetting(t *testing.T) {
	rows := []string{"| `name` | | The name that the scenario gave the network, if any |"}
	for _, s := range link.Declarations() {
		key := "`" + s.Name + "`"
		if s.Scope == link.Described {
			key = ""
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", s.Column, key, strings.ToUpper(s.Help[:1])+s.Help[1:]))
	}
	wantTable(t, "| Field of `link` | Setting | Meaning |", rows)
}
