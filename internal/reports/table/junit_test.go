package table_test

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/table"
)

func TestJUnitKeepsTextAsText(t *testing.T) {
	const text = `"><failure/>]]> & é`
	trials := fixture.Elections(fixture.Cell(text, 3, "tcp"), 1, 2)
	trials[1].Status, trials[1].Error = reports.StatusError, text+"\x1b\xff"
	var out bytes.Buffer
	if err := table.Write(&out, fixture.Run(trials), table.Options{Format: "junit"}); err != nil {
		t.Fatal(err)
	}
	var report struct {
		Errors int `xml:"errors,attr"`
		Cases  []struct {
			Class    string   `xml:"classname,attr"`
			Error    string   `xml:"error"`
			Failures []string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal(out.Bytes(), &report); err != nil {
		t.Fatal(err)
	}
	first := report.Cases[0]
	if report.Errors != 1 || first.Class != text || !strings.HasPrefix(first.Error, "trial 1: error: "+text) || first.Failures != nil {
		t.Errorf("got %+v from\n%s", report, &out)
	}
}
