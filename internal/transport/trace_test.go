package transport_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/transport"
)

func TestEachEndOfAConnectionLeavesAQlog(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "qlog")
	logged := func(c *transport.Config) { c.QlogDir = dir }
	w, _ := onLoopback(t, "quic")
	a, b := w.Start(1, logged), w.Start(2, logged)
	a.Connect(2)
	w.Until("the link", func() bool { return a.Of(2).Up && b.Of(1).Up })
	w.Exchange(a, b)
	w.Stop(a)
	w.Stop(b)

	for _, pattern := range []string{"node1_*_client.sqlog", "node2_*_server.sqlog"} {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		if len(paths) != 1 {
			t.Fatalf("%s matches %v", pattern, paths)
		}
		text, err := os.ReadFile(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		events := map[string]int{}
		// The file is a JSON text sequence (RFC 7464).
		for _, record := range strings.Split(string(text), "\x1e")[1:] {
			var event struct{ Name string }
			if err := json.Unmarshal([]byte(record), &event); err != nil {
				t.Fatalf("%s has the record %q: %v", pattern, record, err)
			}
			_, name, _ := strings.Cut(event.Name, ":")
			events[name]++
		}
		if events["packet_sent"] < 3 || events["packet_received"] < 3 || events["connection_closed"] != 1 {
			t.Errorf("%s has the events %v", pattern, events)
		}
	}
}
