package control

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

// primingTag marks the frames that belong to no trial.
const primingTag = 0

const (
	// A ping carries the truth about its link, and the answer says whether the
	// far end's estimate has settled at it.
	ping byte = iota
	pongSettled
	pongUnsettled
	// last is longer than a packet, so that it is acknowledged at once. A delayed
	// acknowledgement would spoil the estimate again.
	last
)

const (
	// maxRounds brings down an estimate that starts at many times the truth.
	maxRounds = 64
	// maxFailedDials is small, since every node listens and no packet is lost during set-up.
	maxFailedDials = 5
	// quicTimerFloor is the granularity of RFC 9002.
	quicTimerFloor = time.Millisecond
)

// A primer takes an endpoint's events between trials. It brings links up, so
// that no trial pays for a handshake, and on request sends messages back and
// forth until both ends know their round trip.
type primer struct {
	endpoint *transport.Endpoint
	// maxMessage is 0 unless messages are datagrams.
	maxMessage int
	// answer tells the orchestrator that a command is done.
	answer func()
	// dialled lists the peers that have yet to answer a first ping, and finishing
	// says that the orchestrator waits for them.
	dialled   map[transport.Peer]bool
	finishing bool
	priming   map[transport.Peer]*exchange
	// failedDials counts, for each dialled peer, and failure ends set-up.
	failedDials map[transport.Peer]int
	failure     error
}

type exchange struct {
	truth  Truth
	rounds int
}

func newPrimer(endpoint *transport.Endpoint, maxMessage int, answer func()) *primer {
	return &primer{
		endpoint: endpoint, maxMessage: maxMessage, answer: answer,
		dialled: map[transport.Peer]bool{}, priming: map[transport.Peer]*exchange{}, failedDials: map[transport.Peer]int{},
	}
}

// err says why set-up cannot succeed.
func (p *primer) err() error { return cmp.Or(p.failure, p.endpoint.AcceptError()) }

// connect obeys a [Connect].
func (p *primer) connect(peers []node.ID) {
	for _, id := range peers {
		p.dialled[transport.Peer(id)] = true
		p.ping(transport.Peer(id), Truth{})
	}
	if p.finishing = len(peers) == 0 && len(p.dialled) > 0; !p.finishing {
		p.answer()
	}
}

// prime obeys a [Prime].
func (p *primer) prime(order Prime) {
	p.priming[transport.Peer(order.Peer)] = &exchange{truth: order.Truth}
	p.ping(transport.Peer(order.Peer), order.Truth)
}

func (p *primer) estimate(peer node.ID) Estimate {
	e := Estimate{Peer: peer, Floor: max(p.endpoint.Stats().Settings.TCPRTOMin, quicTimerFloor)}
	e.Smoothed, e.Variation = p.endpoint.RoundTrip(transport.Peer(peer))
	return e
}

// settled asks for half the tolerance, so that the last samples do not undo it.
func (p *primer) settled(peer transport.Peer, truth Truth) bool {
	return truth.Excess(p.estimate(node.ID(peer))) <= truth.Tolerance()/2
}

func (p *primer) send(peer transport.Peer, kind byte, body []byte) {
	p.endpoint.Send(peer, 0, []byte{primingTag, kind}, body)
}

func (p *primer) ping(peer transport.Peer, truth Truth) {
	body, _ := binary.Append(nil, binary.LittleEndian, truth) // Its size is fixed.
	p.send(peer, ping, body)
}

func (p *primer) Frame(peer transport.Peer, _ uint16, data []byte) {
	if len(data) < 2 || data[0] != primingTag {
		return
	}
	switch kind := data[1]; kind {
	case ping:
		var truth Truth
		if _, err := binary.Decode(data[2:], binary.LittleEndian, &truth); err == nil && p.settled(peer, truth) {
			p.send(peer, pongSettled, nil)
		} else {
			p.send(peer, pongUnsettled, nil)
		}
	case pongSettled, pongUnsettled:
		p.answered(peer, kind == pongSettled)
	}
}

func (p *primer) answered(peer transport.Peer, peerSettled bool) {
	if delete(p.dialled, peer); p.finishing && len(p.dialled) == 0 {
		p.finishing = false
		p.answer()
	}
	e := p.priming[peer]
	if e == nil {
		return
	}
	if e.rounds++; e.rounds < maxRounds && (!peerSettled || !p.settled(peer, e.truth)) {
		p.ping(peer, e.truth)
		return
	}
	delete(p.priming, peer)
	p.sendLast(peer)
	p.answer()
}

// sendLast fills more than one packet, which a single datagram cannot.
func (p *primer) sendLast(peer transport.Peer) {
	size := p.endpoint.Stats().Settings.PacketSize
	if p.maxMessage > 0 {
		size = p.maxMessage
		p.send(peer, last, make([]byte, size))
	}
	p.send(peer, last, make([]byte, size))
}

func (p *primer) Up(peer transport.Peer) { delete(p.failedDials, peer) }

func (p *primer) Down(peer transport.Peer) {
	if e := p.priming[peer]; e != nil {
		p.ping(peer, e.truth)
	} else if p.dialled[peer] {
		p.noteFailedDial(peer)
		p.ping(peer, Truth{})
	}
}

func (p *primer) noteFailedDial(peer transport.Peer) {
	err := p.endpoint.DialError(peer)
	if err == nil {
		return
	}
	p.failedDials[peer]++
	if p.failedDials[peer] >= maxFailedDials {
		p.failure = fmt.Errorf("connecting to node %d: %w", peer, err)
	}
}

func (p *primer) Writable(transport.Peer) {}
