package transport

import (
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/wirelog"
	"github.com/lossybench/lossybench/internal/reports"
)

// udpRoom is the largest frame, with its header. Each datagram starts with its sender, as a varint.
func udpRoom(mtu int) int { return mtu - ipAndUDPHeaders - binary.MaxVarintLen64 }

// A udpCarrier has no connections. A link is up as soon as either end uses it, and never breaks.
type udpCarrier struct {
	config Config
	socket net.PacketConn
	// stopReading returns only when the port is free.
	stopReading func()
	// peers outlive their links, so that serials run on. Endpoint.mu guards the map.
	peers map[Peer]*udpPeer
}

func listenUDP(c Config, _ timeouts) (carrier, error) {
	socket, err := c.Stack.ListenUDP(c.Address(c.Self))
	if err != nil {
		return nil, err
	}
	stop := sync.OnceFunc(func() { _ = socket.Close() })
	return &udpCarrier{config: c, socket: socket, stopReading: stop, peers: map[Peer]*udpPeer{}}, nil
}

func (u *udpCarrier) stats() Stats {
	return Stats{Settings: reports.TransportSettings{UDPBuffer: u.config.Stack.Granted().UDPBuffer, PacketSize: u.config.MTU}}
}

func (u *udpCarrier) close() error {
	u.stopReading()
	return nil
}

// bringUp takes the place of a dial. The caller holds the lock.
func (u *udpCarrier) bringUp(e *Endpoint, l *link) {
	if u.peers[l.peer] == nil {
		u.peers[l.peer] = &udpPeer{carrier: u, peer: l.peer, serials: serialsOf(u.config.Incarnation), seen: seenSerials{}}
	}
	l.conn, l.main.sink = &session{route: u.peers[l.peer]}, u.peers[l.peer]
	e.post(event{kind: linkUp, link: l})
}

// serialsOf starts each incarnation far from the last, whose serials the receiver remembers.
func serialsOf(incarnation int) sendSerials {
	const goldenRatio = 0x9e3779b9
	return sendSerials{next: uint32(incarnation) * goldenRatio}
}

// serve reads the socket until the endpoint closes.
func (u *udpCarrier) serve(e *Endpoint) {
	defer context.AfterFunc(e.ctx, u.stopReading)()
	packet := make([]byte, u.config.MTU)
	for e.ctx.Err() == nil {
		n, source, err := u.socket.ReadFrom(packet)
		if err != nil {
			pause(e.ctx, firstBackoff)
			continue
		}
		u.take(e, packet[:n], source)
	}
}

// take ignores a datagram that does not come from the address of the peer that it names.
func (u *udpCarrier) take(e *Endpoint, packet []byte, source net.Addr) {
	id, length := binary.Uvarint(packet)
	from := Peer(id)
	if length <= 0 || from <= 0 || from == u.config.Self || addressOf(source) != u.config.Address(from) {
		return
	}
	v, ok := e.datagramEvent(packet[length:], wirelog.UDPConnection)
	if !ok {
		return
	}
	if u.config.Journal != nil {
		u.config.Journal.Received(wirelog.QUICReceipt{By: int(u.config.Self), Connection: wirelog.UDPConnection, Number: numberOf(from, v.serial)})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.awaitRoom()
	if e.closed || e.links[from] == nil && len(e.links) >= maxLinks {
		return
	}
	v.link = e.linkTo(from)
	if v.link.conn == nil {
		u.bringUp(e, v.link)
	}
	v.seen = u.peers[from].seen
	e.post(v)
}

// numberOf names a datagram among all that its receiver gets.
func numberOf(from Peer, serial uint32) int64 { return int64(from)<<32 | int64(serial) }

func addressOf(source net.Addr) netip.AddrPort {
	address := source.(*net.UDPAddr).AddrPort()
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

// A udpPeer stands for a connection, and is its sink. Only the event loop uses it, since an offer never fails.
type udpPeer struct {
	carrier *udpCarrier
	peer    Peer
	serials sendSerials
	packet  []byte
	seen    seenSerials
}

func (*udpPeer) roundTrip() (smoothed, variation time.Duration) { return 0, 0 }
func (*udpPeer) close()                                         {}

func (p *udpPeer) offer(batch []byte) (taken int, done bool) {
	config := &p.carrier.config
	to := net.UDPAddrFromAddrPort(config.Address(p.peer))
	return eachFrame(batch, func(frame []byte) bool {
		var serial uint32
		p.packet, serial = p.serials.appendDatagram(binary.AppendUvarint(p.packet[:0], uint64(config.Self)), frame)
		if config.Journal != nil {
			config.Journal.Sent(wirelog.QUICPacket{
				From: int(config.Self), To: int(p.peer), Connection: wirelog.UDPConnection, Number: numberOf(config.Self, serial), Bytes: len(p.packet),
				Extents: []wirelog.Extent{flowOfDatagram(serial, len(frame))},
			})
		}
		_, _ = p.carrier.socket.WriteTo(p.packet, to) // A datagram that cannot leave is lost like any other.
		return true
	})
}

func (p *udpPeer) write(batch []byte) error {
	p.offer(batch)
	return nil
}
