package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/load"
)

// A follower that restarts must catch up on far more than a datagram holds.
func TestTheStoreIsLinearizableOverDatagrams(t *testing.T) {
	s := loaded("virtual", 3, map[string]string{"op-rate": "200", "duration": "3s", "keys": "1", "op-timeout": "500ms"}, "elected+500ms crash 3", "elected+1500ms restart 3")
	s.Transports, s.Params["quic-streams"] = []string{"udp", "quic-datagram", "quic"}, "message"
	s.Link["loss"], s.Link["duplicate"], s.Link["reorder"], s.Link["jitter"] = "2%", "50%", "30%", "4ms"
	for _, trial := range run(t, s) {
		if trial.Delivered < 400 {
			t.Errorf("%s served %d of 600 operations", trial.Transport, trial.Delivered)
		}
	}
}

func TestAWriteThatStandsInTheLogTwiceIsAppliedOnce(t *testing.T) {
	p := newPeer(node.Setup{}, 1).(*peer)
	first, second := load.Request{Type: "write", MsgID: 1, Key: "0", Value: "1"}, load.Request{Type: "write", MsgID: 2, Key: "0", Value: "2"}
	for _, request := range []load.Request{first, second, first} {
		command, err := json.Marshal(request)
		must(err)
		p.commit(command)
	}
	if p.store.values["0"] != "2" {
		t.Errorf("the store holds %v", p.store)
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
