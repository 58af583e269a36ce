package graphfile

import (
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
)

const ms = time.Millisecond

func isReserved(name string) bool { return name == "all" }

func mustPlace(t *testing.T, text string, nodes int, given ...link.Setting) (_ link.Network, reading string) {
	t.Helper()
	b, err := ParseBackbone(text, given, isReserved)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	n := link.Network{Graph: b.Place(nodes)}
	if err := n.Validate(nodes); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return n, strings.Join(b.Reading, "\n")
}

func TestFilesOfOneEdge(t *testing.T) {
	const graphML = `<graphml><key id="d1" for="edge" attr.name="latency"/><key id="d2" for="edge" attr.name="LinkSpeedRaw"/>
<key id="d3" for="edge" attr.name="packetloss"><default>0.007</default></key><key id="d4" for="edge" attr.name="LinkLabel"/>
<graph edgedefault="undirected"><node id="a"/><node id="b"/>
<edge source="a" target="b"><data key="d4">OC-3</data><data key="d1">2.5</data><data key="d2">1.0E7</data></edge></graph></graphml>`
	for text, said := range map[string]string{
		graphML:                                  "assumed that latency is in ms",
		"a b 2.5ms 10mbit 0.7%":                  "the delay from a column",
		"a b delay=2500us rate=10Mbps loss=0.7%": "the loss from loss",
		"a b {'delay': '2.5ms', 'bw': 10, 'loss_percent': 0.7, 'colour': 'red'}":          "ignored colour",
		"from;to;RTT (ms);Capacity [Mbit/s];Loss (%)\na;b;5;10;0,7":                       "the delay from RTT (ms)",
		"source,target,delay_s,bandwidth_kbps,packet_loss\na,b,0.0025,10000,7e-3":         "packet_loss is in fractions of 1",
		`graph { edge [rate="10mbit", loss="5%"]; a -- b [label="2.5 ms", loss="0.7%"] }`: "the delay from label",
		`graph { edge [label="2.5ms"]; a -- b [rate="10mbit", loss="0.7%"] }`:             "the delay from label",
		"from,to,delay,rate,loss\na,b,2.500,10mbit,0.7%":                                  "the delay from delay",
		`graph [ node [ id 0 label "a" ] node [ id 1 label "b" ]
			edge [ source 0 target 1 latency "2.5 ms" LinkLabel "10 Mbps" packet_loss 0.007 ] ]`: "are at a, b",
	} {
		n, reading := mustPlace(t, text, 2)
		want := link.Model{Delay: 2500 * time.Microsecond, Rate: 10e6, Loss: 0.007}
		if n.Between(1, 2) != want || n.Between(2, 1) != want || !strings.Contains(reading, said) {
			t.Errorf("%q: got %+v and back %+v, and was told:\n%s", text, n.Between(1, 2), n.Between(2, 1), reading)
		}
	}
}

func TestDelaysFollowFromPlaces(t *testing.T) {
	n, reading := mustPlace(t, `graph [
		node [ id 1 label "North Pole" Latitude 90 Longitude 0 ] node [ id 2 label "all" ] node [ id 3 label "7" Latitude 0 Longitude -70 ]
		edge [ source 1 target 2 LinkLabel "OC-192c" ] edge [ source 2 target 3 LinkLabel "STM-1" ] ]`, 3)
	// A quarter of a meridian is 10,007.5 km, and the second router is taken to be half way.
	if got := n.Between(1, 2); got != (link.Model{Delay: 25_019 * time.Microsecond, Rate: 9_953_280_000}) {
		t.Errorf("the first edge is %+v", got)
	}
	if got := n.Between(1, 3); got != (link.Model{Delay: 50_038 * time.Microsecond, Rate: 155_520_000}) {
		t.Errorf("both edges are %+v", got)
	}
	if !strings.Contains(reading, "are at north_pole, all_2, r7") || !strings.Contains(reading, "without coordinates (1 of them)") {
		t.Error(reading)
	}
}

func TestShadowsHostsHaveTheirOwnRates(t *testing.T) {
	const text = `graph [ directed 0
		node [ id 0 host_bandwidth_down "140 Mbit" host_bandwidth_up "18 Mbit" ] edge [ source 0 target 0 latency "50 ms" ] ]`
	n, _ := mustPlace(t, text, 2, link.Setting{Key: "rate", Value: "0"})
	if got := n.Between(1, 2); got != (link.Model{Delay: 50 * ms}) {
		t.Errorf("with a rate of 0, got %+v", got)
	}
	n, _ = mustPlace(t, text, 2)
	if got := n.Between(1, 2); got != (link.Model{Delay: 50 * ms, Rate: 18e6}) || n.Graph.Edges[2].Rate != 140e6 {
		t.Errorf("got %+v on %+v", got, n.Graph.Edges)
	}
}

func TestEachDirectionMayHaveItsOwnLine(t *testing.T) {
	for _, text := range []string{"a b 1ms\nb a 3ms", `digraph { a -> b [delay="1ms"]; b -> a [delay="3ms"] }`} {
		n, _ := mustPlace(t, text, 2)
		if n.Between(1, 2).Delay != ms || n.Between(2, 1).Delay != 3*ms {
			t.Errorf("%q: got %+v", text, n.Graph.Edges)
		}
	}
}

func TestGivenSettingsReplaceTheFiles(t *testing.T) {
	n, reading := mustPlace(t, "from,to,delay,capacity\na,b,1,40\nb,c,2,40", 3, link.Setting{Key: "rate", Value: "1mbit"})
	if n.Between(1, 3) != (link.Model{Delay: 3 * ms, Rate: 1e6}) || !strings.Contains(reading, "replace the file's rate") {
		t.Errorf("got %+v, and was told:\n%s", n.Between(1, 3), reading)
	}
}

func TestBackboneRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "has no routers",
		"a b 5\nb c 7":                        "a weight such as 5 has no unit",
		"from,to,capacity\na,b,40":            `capacity: "40" has no unit`,
		"from,to,rate\na,b,#REF!":             "is not a rate",
		"from,to,loss\na,b,0.5":               "a percentage or a fraction",
		"from,to,delay\na,b,-1":               "is negative",
		"from,to,delay\na,b,1\nb,c,":          "the edge from b to c has no delay",
		"from;to;delay\na;b;1,500":            "a decimal comma or a thousands separator",
		"from;to;delay;bw\na;b;1,5;2.500":     `the point in "2.500" could mark thousands`,
		"from,to,bandwidth_MBps\na,b,10":      "is in bytes",
		"from,to,rate (kB/s)\na,b,10":         "is in bytes",
		"from,to,avg_latency\na,b,10":         `the name "avg_latency" is not understood`,
		"from,to,delay,rtt\na,b,1,2":          "gives its delay for the second time",
		"graph { a [lat=91, lon=0]; a -- b }": "from -90 to 90",
	} {
		if _, err := ParseBackbone(text, nil, isReserved); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseBackbone(f *testing.F) {
	f.Add("from,to,delay_ms,rate\na,b,1,OC-3\n")
	f.Add(`graph [ node [ id 0 lat 1 lon 2 ] node [ id 1 ] edge [ source 0 target 1 bw 3 ] ]`)
	f.Fuzz(func(t *testing.T, text string) {
		b, err := ParseBackbone(text, nil, isReserved)
		if err != nil {
			return
		}
		n := link.Network{Graph: b.Place(3)}
		if n.Validate(3) == nil && n.Graph.Route(1, 3) == nil {
			t.Errorf("a valid graph has no route: %+v", n.Graph.Edges)
		}
	})
}
