package pubsub

import (
	"net/netip"
	"testing"
)

func TestAClientOnLoopbackDialsOnlyLoopback(t *testing.T) {
	for gossip, refused := range map[string]bool{"127.0.0.1:7400": false, "[::ffff:127.0.0.1]:7400": false, "192.0.2.1:7400": true} {
		if err := (Config{Gossip: netip.MustParseAddrPort(gossip)}).check(); (err != nil) != refused {
			t.Errorf("%s: got %v", gossip, err)
		}
	}
}
