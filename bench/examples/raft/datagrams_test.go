package main

import (
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench"
)

// A follower that restarts must catch up on far more than a datagram holds.
func TestTheStoreIsLinearizableOverDatagrams(t *testing.T) {
	s := loaded("virtual", 3, map[string]string{"op-rate": "200", "duration": "3s"}, "elected+500ms crash 3", "elected+1500ms restart 3")
	s.Transports, s.Params["quic-streams"] = []string{"udp", "quic-datagram", "quic"}, "message"
	s.Link["loss"], s.Link["duplicate"], s.Link["reorder"] = "2%", "20%", "10%"
	for _, trial := range run(t, s) {
		if trial.Delivered < 400 {
			t.Errorf("%s served %d of 600 operations", trial.Transport, trial.Delivered)
		}
	}
}

func TestHeartbeatsThatAreOnTheirWayAtTheEndAreNotLost(t *testing.T) {
	s := loaded("sim,virtual", 3, map[string]string{"duration": "300ms", "heartbeat": "2ms"})
	s.Transports = []string{"udp", "quic-datagram"}
	for _, trial := range run(t, s) {
		if *trial.LostMessages != 0 {
			t.Errorf("%s on %s lost %d messages", trial.Transport, trial.Network, *trial.LostMessages)
		}
	}
}

func TestAnEntryThatFitsNoDatagramIsAClearError(t *testing.T) {
	s := loaded("sim,virtual", 3, map[string]string{"value-size": "2kB"})
	s.Transports = []string{"udp"}
	results, err := bench.Run(t.Context(), s)
	if results == nil {
		t.Fatal(err)
	}
	for _, trial := range results.Trials {
		if !strings.Contains(trial.Error, "but a datagram of this transport holds at most 1436") {
			t.Errorf("on %s, got %q", trial.Network, trial.Error)
		}
	}
}
