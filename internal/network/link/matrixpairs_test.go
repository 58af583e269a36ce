package link

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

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

func TestOtherMatrixFormsAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"from,to,rtt\nN,S,40\nN,S,41\n":        "line 3: from \"N\" to \"S\" is 41ms, but an earlier line says 40ms",
		"from,to,rtt\nN,W,3\nN,S,12,5\n":       "line 3 has 4 cells",
		"from,to,rtt\nN,S,12,5\nN,W,3,5\n":     "line 2 has 4 cells",
		"from,to,rtt\nN,,40\n":                 "line 2 does not name two regions",
		"from,to,rtt\nN,#REF!,40\n":            "line 2 does not name two regions",
		"N,S,x\nS,W,40\nW,N,30\n":              `line 1: from "N" to "S": "x"`,
		"from,to,rtt min,rtt max\nN,S,40,50\n": "which of the columns",
		",A,B\nA,x,1\nB,1,x\n":                 `"x" is not a round trip`,
		"| ms | a |\n|---|---|\n| a | 4 |\n":   "is a Markdown table, and a matrix must be CSV: convert it",
		`{"a": {"b": 40}}`:                     "is JSON",
		"PK\x03\x04\x00":                       "save the sheet as CSV",
	} {
		_, err := loadText(t, text)
		wantError(t, text, err, want)
	}
}

func TestRowsWithoutAColumnAreLeftOut(t *testing.T) {
	m, err := ParseMatrix("m", "Source\tWest\tWest 2\nAlpha\t150\t160\nWest\t\t32\nWest 2\t30\t\n")
	if err != nil {
		t.Fatal(err)
	}
	n := Network{Matrix: m}
	if rtt := n.Between(1, 2).Delay + n.Between(2, 1).Delay; rtt != 31*ms || len(m.Warnings) != 1 || !strings.Contains(m.Warnings[0], `"Alpha"`) {
		t.Errorf("the round trip is %v, with the warnings %q", rtt, m.Warnings)
	}
}

func TestOneWayMatrix(t *testing.T) {
	for corner, warnings := range map[string]int{"from": 0, "one_way_ms": 0, "RTT": 1} {
		m, err := ParseOneWayMatrix("m", corner+",A,B\nA,,20\nB,5,2\n")
		if err != nil {
			t.Fatal(err)
		}
		n := Network{Matrix: m}
		got := []time.Duration{n.Between(1, 2).Delay, n.Between(2, 1).Delay, n.Between(2, 4).Delay, n.Between(1, 3).Delay}
		if !reflect.DeepEqual(got, []time.Duration{20 * ms, 5 * ms, 2 * ms, DefaultLocalRTT / 2}) || len(m.Warnings) != warnings || n.Record().Matrix != "m (one-way)" {
			t.Errorf("%s: the delays are %v, with the warnings %q", corner, got, m.Warnings)
		}
	}
}
