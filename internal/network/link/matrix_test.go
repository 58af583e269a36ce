package link

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

const ms = time.Millisecond

func loadText(t *testing.T, text string) (*Matrix, error) {
	path := filepath.Join(t.TempDir(), "rtt.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	decoded, err := textfile.Read(path, MaxMatrixBytes)
	if err != nil {
		return nil, err
	}
	m, _, err := ParseMatrix(path, decoded, false)
	return m, err
}

func mustParse(t *testing.T, text string, oneWay bool) (*Matrix, Reading) {
	t.Helper()
	m, reading, err := ParseMatrix("m", text, oneWay)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return m, reading
}

func wantError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got error %v, want one with %q", what, err, want)
	}
}

func TestMatrixAsPeopleSaveIt(t *testing.T) {
	regions := []string{"Oslo", "São Paulo", "Lima"}
	half := 12500 * time.Microsecond
	rtt := [][]time.Duration{{Blank, half, 30 * ms}, {half, Blank, 40 * ms}, {30 * ms, 40 * ms, Blank}}
	for name, text := range map[string]string{
		"clean":          ",Oslo,São Paulo,Lima\nOslo,,12.5,30\nSão Paulo,12.5,,40\nLima,30,40,\n",
		"rows reordered": "From,Oslo,São Paulo,Lima\nlima,30,40,\nOslo,,12.5,30\nSÃO PAULO,12.5,,40",
		"windows":        "\ufeff,Oslo,São Paulo,Lima\r\n\r\nOslo,,12.5,30\r\n,,,\r\nSão Paulo,12.5,,40\r\nLima,30,40,\r\n",
		"split accents":  ",Oslo,São Paulo,Lima\nOslo,,12.5,30\nSa\u0303o Paulo,12.5,,40\nLima,30,40,\n",
		"macintosh":      ",Oslo,São Paulo,Lima\rOslo,,12.5,30\rSão Paulo,12.5,,40\rLima,30,40,\r",
		"title and note": "Round trips, in ms\nOslo office,2026\n\n,Oslo,São Paulo,Lima\nOslo,,12.5,30\nSão Paulo,12.5,,40\nLima,30,40,\nSource: ping\n",
		"semicolons":     ";Oslo;São Paulo;Lima\nOslo;;12,5;30\nSão Paulo;12,500;;40\nLima;30;40;\n",
		"tabs":           "\tOslo\tSão Paulo\tLima\nOslo\t\t12.5\t30\nSão Paulo\t12.5\t\t40\nLima\t30\t40\t\n",
		"units":          ", Oslo, \"São Paulo\", Lima\nOslo, -, 12.5 ms, 30ms\nSão Paulo, 12500us, N/A, 0.04s\nLima, 30, 40, \n",
		"margins":        ",,Oslo,São Paulo,Lima,\n,Oslo,,12.5,30,\n,São Paulo,12.5,,40,\n,Lima,30,40,,\n",
		"upper triangle": ",Oslo,São Paulo,Lima\nOslo,,12.5,30\nSão Paulo,,,40\n",
		"lower triangle": ",Oslo,São Paulo,Lima\nOslo\nSão Paulo,12.5\nLima,30,40\n",
	} {
		got, err := loadText(t, text)
		if err != nil || !reflect.DeepEqual(got.Regions, regions) || !reflect.DeepEqual(got.RTT, rtt) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMatrixWithoutLabels(t *testing.T) {
	numbered := "1 2 3"
	for text, regions := range map[string]string{
		"0,20,80\n20,0,70\n80,70,0\n":                      numbered,
		"０,２０,80\n20,0,70\n80,70,0\n":                      numbered,
		",20,80\n20,,70\n80,70,\n":                         numbered,
		"0.5,20,80\n21,0.5,70\n81,71,0.5\n":                numbered,
		"0;20,0;80\n20,0;0;70\n80;70;0\n":                  numbered,
		"0\n20,0\n80,70,0\n":                               numbered,
		"0,20,80\n,0,70\n,,0\n":                            numbered,
		"RTT (s)\n0,.02,.08\n.02,0,.07\n.08,.07,0\nNote\n": numbered,
		"a,b,c\n0,20,80\n20,0,70\n80,70,0\n":               "a b c",
		"0,1,2\n0,20,80\n20,0,70\n80,70,0\n":               "0 1 2",
		// These have labels, which happen to be numbers.
		",0,1,2\n0,0,20,80\n1,20,0,70\n2,80,70,0\n":    "0 1 2",
		",1,2,3\n1,,20,80\n2,20,,70\n3,80,70,\n":       numbered,
		",7,9,30\n7,0,20,80\n9,20,0,70\n30,80,70,0\n":  "7 9 30",
		"from,7,9,30\n7,,20,80\n9,20,,70\n30,80,70,\n": "7 9 30",
	} {
		got, err := loadText(t, text)
		if err != nil || strings.Join(got.Regions, " ") != regions || got.RTT[0][1] != 20*ms || got.RTT[1][2] != 70*ms {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestUnitComesFromAnExplicitPlace(t *testing.T) {
	for head, unit := range map[string]string{
		"RTT (s)": "s", "RTT(s)": "s", "RTT（s）": "s", "rtt_s": "s", "RTT / s": "s", "s": "s", "latency in seconds": "s",
		"RTT [µs]": "us", "RTT (μs)": "us", "latency_us": "us", "ns": "ns", "RTT (ms)": "ms",
		"# unit: s\nfrom": "s", "Unit: sec\n": "s", "# unit: us\nrttMicros": "us", "# unit: s\nlatência (segundos)": "s",
		"# probe interval (s): 10\nRTT (ms)": "ms", "# probe interval (s): 10\n# unit: ms\nfrom": "ms",
		"": "", "Region(s)": "", "From/to": "", "Latency in US regions\nsites": "",
	} {
		m, reading := mustParse(t, head+",A,B\nA,,2\nB,3ms,\n", false)
		want, _ := time.ParseDuration("2" + cmp.Or(unit, "ms"))
		if m.RTT[0][1] != want || m.RTT[1][0] != 3*ms || reading.Doubts != nil {
			t.Errorf("%q: got %+v, %+v", head, m, reading)
		}
		wantSummary := "round trips in " + cmp.Or(unit, "ms, as the file states no unit") + ";"
		if !strings.Contains(reading.Summary, wantSummary) {
			t.Errorf("%q: the summary is %q", head, reading.Summary)
		}
	}
}

// The round trip is what a stored run has used.
func TestDoubtfulFiles(t *testing.T) {
	for _, c := range []struct {
		text, doubt string
		roundTrip   time.Duration
	}{
		{"# probe interval (s): 10\nfrom,A,B\nA,0,62\nB,62,0\n", `line 1, "# probe interval (s): 10", speaks of a unit`, 62 * time.Second},
		{",A,B\nA,,2\nB,2,\nAll times in microseconds\n", "line 4", 2 * time.Microsecond},
		{"The values are seconds\nA,B,2\n", "speaks of a unit", 2 * ms},
		{"# unit: minutes\nA,B,2\n", "speaks of a unit", 2 * ms},
		{"src,dst,rttMicros\nA,B,62000\n", `the heading "rttMicros" is not understood`, 62 * time.Second},
		{"origem,destino,latência (segundos)\nA,B,0.062\n", `"latência (segundos)" is not understood`, 62 * time.Microsecond},
		{"from,to,km\nA,B,5\n", `"km" is not understood`, 5 * ms},
		{"Sekunden,A,B\nA,,2\n", `"Sekunden" is not understood`, 2 * ms},
		{"# unit: s\nrtt_ms,A,B\nA,,2\n", "two units", 2 * ms},
		{"One-way (ms),A,B\nA,,5\n", "add --matrix-one-way", 5 * ms},
	} {
		m, reading := mustParse(t, c.text, false)
		wantError(t, c.text, errors.Join(reading.Doubts...), c.doubt)
		if m.RTT[0][1] != c.roundTrip {
			t.Errorf("%q: got %v, want %v", c.text, m.RTT[0][1], c.roundTrip)
		}
	}
	if _, reading := mustParse(t, "origem,destino,atraso\nA,B,5ms\n", false); reading.Doubts != nil {
		t.Errorf("entries with their own units gave %v", reading.Doubts)
	}
}

func TestBareZeroIsRefusedOnlyWhereALinkUsesIt(t *testing.T) {
	m, reading := mustParse(t, ",A,B,C\nA,0,0ms,5\nB,7,0,5\nC,5,0,0\n", false)
	n := Network{Matrix: m}
	if err := n.CheckZeros(2, reading.BareZeros); err != nil {
		t.Error(err)
	}
	wantError(t, "three nodes", n.CheckZeros(3, reading.BareZeros), `the 0 from "C" to "B"`)
}

func TestSuggestedConversionOfMarkdownWorks(t *testing.T) {
	const table = "| RTT (s) | Oslo | `Quito, EC` |\n|---|---:|:-:|\n| **Oslo** | | 0.18 |\n| __Quito, EC__ | *0.19* | |\n"
	_, _, err := ParseMatrix("m", table, false)
	wantError(t, "Markdown", err, "convert it with: ")
	_, command, _ := strings.Cut(err.Error(), "convert it with: ")
	convert := exec.CommandContext(t.Context(), "sh", "-c", command+" && cat table.tsv")
	convert.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(convert.Dir, "FILE"), []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	converted, err := convert.Output()
	if err != nil {
		t.Fatal(err)
	}
	m, reading := mustParse(t, string(converted), false)
	if !reflect.DeepEqual(m.Regions, []string{"Oslo", "Quito, EC"}) || m.RTT[0][1] != 180*ms || m.RTT[1][0] != 190*ms || reading.Doubts != nil {
		t.Errorf("got %+v, %+v", m, reading)
	}
}

func TestOtherLayoutsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"Oslo,São Paulo,Lima,from\n,12.5,30,Oslo\n12.5,,40,São Paulo\n30,40,,Lima\n":               "neither of the two headers",
		"Oslo,from,São Paulo,Lima\n,Oslo,12.5,30\n12.5,São Paulo,,40\n30,Lima,40,\n":               "neither of the two headers",
		"Lima,São Paulo,Oslo,from\n30,12.5,,Oslo\n40,,12.5,São Paulo\n,40,30,Lima\n":               "neither of the two headers",
		",Oslo,São Paulo,Lima,Remarks\nOslo,,12.5,30,checked\nSão Paulo,12.5,,40,\nLima,30,40,,\n": `"checked" is not a time`,
		"Pings\n,,Oslo,São Paulo,Lima\n,Oslo,,12.5,30\n,São Paulo,12.5,,40\n,Lima,30,40,\n":        "neither of the two headers",
		"N,S,4\nN.,W,5\n":            "differ only in",
		"0,x,80\n20,0,70\n80,70,0\n": `line 1: from "1" to "2": "x"`,
		"A,B,rtt\n0,5,A\n5,0,B\n":    "not a time",
		"from,a,1\na,0,5\n1,5,0\n":   "line 2 does not name two regions",
		"N,S,4o\nN,W,30ms\n":         "line 2 shows that it is no header",
		"from A B\nA 5\nB 5\n":       "does not name two regions",
	} {
		_, err := loadText(t, text)
		wantError(t, text, err, want)
	}
}

func TestMatrixOfPairs(t *testing.T) {
	half := 12500 * time.Microsecond
	rtt := [][]time.Duration{{Blank, half, 30 * ms}, {half, Blank, 40 * ms}, {30 * ms, 40 * ms, Blank}}
	for text, regions := range map[string]string{
		"source,destination,rtt\nN,S,12.5\nN,W,30\nS,N,12.5\nS,W,40\nW,N,30\nW,S,40\n":    "N S W",
		"Pings of May\n\nSrc;Dst;RTT (s)\nN;S;0,0125\nw;n;0,03\nS;W;40ms\nSource: ping\n": "N S w",
		"N,S,12.5\nN,W,30\nS,W,40\n":                                                         "N S W",
		"N,N,-\nN,S,12.5\n# N,E,9\nN,W,30\nS,W,40\nS,W,40\n":                                 "N S W",
		"N  S 12.5\nN W 30\nS W 40\n":                                                        "N S W",
		"origem,destino,atraso\nN,S,12.5\nN,W,30\nS,W,40\n":                                  "N S W",
		"a\tb\tlatency_us\n1\t2\t12500\n1\t3\t30000\n2\t3\t40000\n":                          "1 2 3",
		",ToRegion,FromRegion,min,avg,max\n0,S,N,1,12.5,99\n1,W,N,1,30,99\n2,W,S,1,40,99\n":  "N S W",
		"from,to,loss,rtt\n10.0.0.1,b,0,12.5\n10.0.0.1,c,0,30\nfrom,to,loss,rtt\nb,c,0,40\n": "10.0.0.1 b c",
		"rtt,dst,src\n12.5,S,N\n30,W,N\n40,W,S\n":                                            "N S W",
		"src,dst,min,avg_us\nN,S,1,12500\nN,W,1,30000\nS,W,1,40000\n":                        "N S W",
		// These are square.
		"from,SP,RJ,TO\nSP,,12.5,30\nRJ,,,40\n":           "SP RJ TO",
		",N,S,W\nAlpha,1,2,3\nN,,12.5,30\nS,,,40\nW,,,\n": "N S W",
	} {
		got, err := loadText(t, text)
		if err != nil || strings.Join(got.Regions, " ") != regions || !reflect.DeepEqual(got.RTT, rtt) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestRowsWithoutAColumnAreLeftOut(t *testing.T) {
	m, reading := mustParse(t, "Source\tWest\tWest 2\nAlpha\t150\t160\nWest\t\t32\nWest 2\t30\t\n", false)
	if len(m.Regions) != 2 || m.RTT[0][1] != 32*ms || !strings.Contains(reading.Summary, `"Alpha"`) {
		t.Errorf("got %+v, %+v", m, reading)
	}
}

func TestOneWayMatrix(t *testing.T) {
	for corner, doubts := range map[string]int{"from": 0, "one_way_ms": 0, "RTT": 1} {
		m, reading := mustParse(t, corner+",A,B\nA,,20\nB,5,2\n", true)
		n := Network{Matrix: m}
		got := []time.Duration{n.Between(1, 2).Delay, n.Between(2, 1).Delay, n.Between(2, 4).Delay, n.Between(1, 3).Delay}
		if !reflect.DeepEqual(got, []time.Duration{20 * ms, 5 * ms, 2 * ms, DefaultLocalRTT / 2}) || len(reading.Doubts) != doubts || n.Record().Matrix != "m (one-way)" {
			t.Errorf("%s: the delays are %v, with the doubts %q", corner, got, reading.Doubts)
		}
	}
}

func TestMatrixRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                           "found no table",
		"1,2,40\n1,3,70\n2,3,90\n":                   "is on the diagonal",
		"20\n80,70\n":                                "is on the diagonal",
		",20,80\n,,70\n":                             "is on the diagonal",
		"0,20,80\n20,0,70\n":                         "must be square",
		"0,20,80\n20,0,x\n80,70,0\n":                 `line 2: from "2" to "3": "x"`,
		"0,1,2\n1,0,40\n2,40,0\n":                    "could hold labels or times",
		";S\xe3o Paulo;B\nS\xe3o Paulo;;1\n":         "(line 1): save it as UTF-8",
		"\ufeff,A,B\nA,,1\nZ\xfcrich\n":              "(line 3): save it as UTF-8",
		",\x00A\x00,\x00B\x00":                       "save it as UTF-8",
		",A,B\nA,,x\nB,1,\n":                         `line 2: from "A" to "B": "x" is not a time`,
		",A,B\nA,,-5\nB,1,\n":                        "not a time",
		",A,B\nA,,inf\nB,1,\n":                       "not a time",
		",A,B\nA,,1\nBB,1,\n":                        `line 3: unknown region "BB": did you mean "B"`,
		",A,B\nA,,1\nA,,2\n":                         "two rows",
		",A,a\nA,,1\n":                               "two columns",
		",A,,B\nA,,1,1\n":                            "column 3",
		",A,B\nA,,12,5\nB,1,\n":                      "3 cells for 2 regions",
		",A,B,C\nA,1,2\n":                            "2 cells for 3 regions",
		",A,B\nA,,\"1,234\"\nB,1,\n":                 "decimals or thousands",
		";A;B\nA;;1.234\nB;1,5;\n":                   "decimals or thousands",
		"from,to,rtt\nN,S,40\nN,S,41\n":              "line 3: from \"N\" to \"S\": an earlier line gives another time",
		"from,to,rtt\nN,W,3\nN,S,12,5\n":             "line 3 has 4 cells",
		"from,to,rtt\nN,S,12,5\nN,W,3,5\n":           "line 2 has 4 cells",
		"from,to,rtt\nN,,40\n":                       "line 2 does not name two regions",
		"from,to,rtt\nN,#REF!,40\n":                  "line 2 does not name two regions",
		"N,S,4\nS,W,x\nW,N,30\n":                     `line 2: from "S" to "W": "x"`,
		"from,to,rtt min,rtt max\nN,S,40,50\n":       "which of the columns",
		",A,B\nA,x,1\nB,1,x\n":                       `"x" is not a time`,
		"| ms | a |\n|---|---|\n| a | 4 |\n":         "is a Markdown table, and a matrix must be CSV: convert it",
		`{"a": {"b": 40}}`:                           "is JSON",
		"PK\x03\x04\x00":                             "save the sheet as CSV",
		"N,S,x\nS,W,40\nW,N,30\n":                    `line 3: unknown region "W"`,
		"from,to,rtt\nN,S,#DIV/0!\nN,W,30\nS,W,40\n": `line 2: from "N" to "S": "#DIV/0!"`,
		strings.Repeat("x", 8<<20+1):                 "larger than the limit",
	} {
		_, err := loadText(t, text)
		wantError(t, text[:min(len(text), 40)], err, want)
	}
	_, err := LoadMatrix("azur")
	wantError(t, "a mistyped preset", err, `did you mean "azure"`)
}

func TestMissingPairIsAnErrorOnlyWhenNeeded(t *testing.T) {
	matrix, _ := mustParse(t, ",A,B,C\nA,4,10,20\nB,10,,\nC,20,30,\n", false)
	n := Network{Matrix: matrix}
	if err := n.Validate(2); err != nil {
		t.Error(err)
	}
	wantError(t, "three nodes", n.Validate(3), `no round trip from "B" to "C"`)
	n.Regions = []string{"a", "C"}
	if err := n.Validate(9); err != nil {
		t.Error(err)
	}
	if got := n.Between(1, 3).Delay; got != 2*ms {
		t.Errorf("a filled diagonal of 4 ms gives %v one way", got)
	}
}

func TestAzure(t *testing.T) {
	matrix, err := LoadMatrix("azure")
	if err != nil {
		t.Fatal(err)
	}
	n := Network{Matrix: matrix}
	for ends, want := range map[[2]int]time.Duration{{1, 2}: 298 * ms, {2, 1}: 297 * ms, {11, 9}: 179 * ms, {1, 10}: ms} {
		if got := n.Between(ends[0], ends[1]).Delay; got != want/2 {
			t.Errorf("nodes %v are %v apart, want %v", ends, got, want/2)
		}
	}
	if got := n.RegionsOf(10); got[1] != "Brazil South" || got[9] != "Australia East" {
		t.Errorf("regions are %q", got)
	}
	if got := n.Worst(1000).Delay; got != 169*ms {
		t.Errorf("the worst delay is %v", got)
	}
}

func FuzzParseMatrix(f *testing.F) {
	f.Add("title\n;A;B\nA;;1,5\nB;2 ms;\n")
	f.Add("RTT (s)\n0,1,2\n,20,80\n20,,70\n80,70,\n")
	f.Fuzz(func(t *testing.T, text string) {
		matrix, _, err := ParseMatrix("fuzz", text, false)
		if n := (Network{Matrix: matrix}); err == nil && n.Validate(5) == nil && n.Between(1, 2).Delay < 0 {
			t.Errorf("a negative delay from %+v", matrix)
		}
	})
}
