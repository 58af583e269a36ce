package link

import (
	"testing"
)

// A setting that users can give must come out of the record as they wrote it.
func TestEverySettingReachesTheRecord(t *testing.T) {
	written := map[string]struct{ text, cell string }{
		"delay": {"5ms", "5000000"}, "jitter": {"1ms", "1000000"}, "jitter-shape": {"pareto", "pareto"},
		"loss": {"0.7%", "0.007"}, "burst": {"2.5", "2.5"}, "duplicate": {"1%", "0.01"}, "reorder": {"2%", "0.02"},
		"rate": {"1.5mbit", "1500000"}, "node-rate": {"1gbit", "1000000000"}, "queue": {"64000B", "64000"},
		"mtu": {"9000", "9000"}, "local-rtt": {"3ms", "3000000"}, "rate-trace": {"LTE.down", "LTE.down"}, "node-rate-in": {"2gbit", "2000000000"},
	}
	var n Network
	for name, value := range written {
		if err := n.Set(name, value.text); err != nil {
			t.Fatal(err)
		}
	}
	record := n.Record()
	n.Matrix, _ = LoadMatrix("azure")
	record.LocalRTT = n.Record().LocalRTT
	for name, want := range written {
		key, _ := Find(name)
		got := key.Of(record)
		if got.Text != want.text || got.Cell != want.cell || got.Unset {
			t.Errorf("%s: got %+v, want %+v", key.Name, got, want)
		}
	}
}
