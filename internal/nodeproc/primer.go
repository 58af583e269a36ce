package nodeproc

import (
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

// primingTag marks the frames that belong to no trial.
const primingTag = 0

const (
	ping byte = iota
	pong
)

// A primer takes an endpoint's events between trials. It brings links up and
// sends a message each way and back, so that no trial pays for a handshake.
type primer struct {
	endpoint  *transport.Endpoint
	awaited   map[transport.Peer]bool
	finishing bool
}

func newPrimer(endpoint *transport.Endpoint) *primer {
	return &primer{endpoint: endpoint, awaited: map[transport.Peer]bool{}}
}

// connect obeys a [control.Connect].
func (p *primer) connect(peers []node.ID) {
	p.finishing = len(peers) == 0
	for _, id := range peers {
		peer := transport.Peer(id)
		p.awaited[peer] = true
		p.send(peer, ping)
	}
}

func (p *primer) done() bool { return !p.finishing || len(p.awaited) == 0 }

func (p *primer) send(peer transport.Peer, kind byte) {
	p.endpoint.Send(peer, 0, []byte{primingTag, kind}, nil)
}

func (p *primer) Frame(peer transport.Peer, _ uint16, data []byte) {
	switch {
	case len(data) != 2 || data[0] != primingTag:
	case data[1] == ping:
		p.send(peer, pong)
	default:
		delete(p.awaited, peer)
	}
}

func (p *primer) Up(transport.Peer) {}

func (p *primer) Down(peer transport.Peer) {
	if p.awaited[peer] {
		p.send(peer, ping)
	}
}

func (p *primer) Writable(transport.Peer) {}
