package link

import (
	"os"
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
	return ParseMatrix(path, decoded)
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

func TestMatrixUnitInItsHeader(t *testing.T) {
	for corner, unit := range map[string]time.Duration{
		"RTT (s)": time.Second, "RTT(s)": time.Second, "RTT（s）": time.Second, "rtt_s": time.Second, "RTT / s": time.Second, "s": time.Second,
		"Round trips in seconds between sites\nfrom": time.Second, "Unit: sec\n": time.Second,
		"RTT [µs]": time.Microsecond, "RTT (μs)": time.Microsecond, "latency_us": time.Microsecond, "ns": time.Nanosecond,
		"RTT (ms)": ms, "Region(s)": ms, "RTT (US)": ms, "Latency in US regions\n": ms, "Median of 30 seconds\n": ms, "sites": ms,
	} {
		got, err := loadText(t, corner+",A,B\nA,,2\nB,3ms,\n")
		if err != nil || got.RTT[0][1] != 2*unit || got.RTT[1][0] != 3*ms {
			t.Errorf("%q: got %+v, %v", corner, got, err)
		}
	}
}

func TestMatrixWarnings(t *testing.T) {
	for text, want := range map[string]string{
		",A,B\nA,0,5\nB,5,0\n":           "",
		",A,B\nA,0,5\nB,0,0\n":           `matrix m has a zero from "B" to "A", which`,
		",A,B\nA,0,0\nB,0,0\n":           `from "A" to "B" (and 1 more`,
		"?,20,80\n20,0,70\n80,70,0\n":    "read as the names of regions",
		"NaN,20,80\n20,0,70\n80,70,0\n":  "numbered from 1 to 3",
		"0,5\n5,0\n":                     "numbered from 1 to 2",
		"One-way (ms),A,B\nA,,5\nB,5,\n": "read as round trips",
	} {
		m, err := ParseMatrix("m", text)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(m.Warnings, "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got the warnings %q, want %q", text, got, want)
		}
	}
}

func TestMatrixRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "found no table",
		"1,2,40\n1,3,70\n2,3,90\n":           "diagonal does not look like",
		"20\n80,70\n":                        "diagonal does not look like",
		",20,80\n,,70\n":                     "diagonal does not look like",
		"0,20,80\n20,0,70\n":                 "must be square",
		"0,20,80\n20,0,x\n80,70,0\n":         `line 2: from "2" to "3": "x"`,
		"0,1,2\n1,0,40\n2,40,0\n":            "could hold labels or round trips",
		"in seconds\nRTT (ms),A,B\nA,,1\n":   "two units",
		";S\xe3o Paulo;B\nS\xe3o Paulo;;1\n": "(line 1): save it as UTF-8",
		"\ufeff,A,B\nA,,1\nZ\xfcrich\n":      "(line 3): save it as UTF-8",
		",\x00A\x00,\x00B\x00":               "save it as UTF-8",
		",A,B\nA,,x\nB,1,\n":                 `line 2: from "A" to "B": "x" is not a round trip`,
		",A,B\nA,,-5\nB,1,\n":                "not a round trip",
		",A,B\nA,,inf\nB,1,\n":               "not a round trip",
		",A,B\nA,,1\nBB,1,\n":                `line 3: unknown region "BB": did you mean "B"`,
		",A,B\nA,,1\nA,,2\n":                 "two rows",
		",A,a\nA,,1\n":                       "two columns",
		",A,,B\nA,,1,1\n":                    "column 3",
		",A,B\nA,,12,5\nB,1,\n":              "3 cells for 2 regions",
		",A,B,C\nA,1,2\n":                    "2 cells for 3 regions",
		",A,B\nA,,\"1,234\"\nB,1,\n":         "decimals or thousands",
		";A;B\nA;;1.234\nB;1,5;\n":           "decimals or thousands",
		strings.Repeat("x", 8<<20+1):         "larger than the limit",
	} {
		_, err := loadText(t, text)
		wantError(t, text[:min(len(text), 40)], err, want)
	}
	_, err := LoadMatrix("azur")
	wantError(t, "a mistyped preset", err, `did you mean "azure"`)
}

func TestMissingPairIsAnErrorOnlyWhenNeeded(t *testing.T) {
	matrix, err := ParseMatrix("m", ",A,B,C\nA,4,10,20\nB,10,,\nC,20,30,\n")
	if err != nil {
		t.Fatal(err)
	}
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
		matrix, err := ParseMatrix("fuzz", text)
		if n := (Network{Matrix: matrix}); err == nil && n.Validate(5) == nil && n.Between(1, 2).Delay < 0 {
			t.Errorf("a negative delay from %+v", matrix)
		}
	})
}
