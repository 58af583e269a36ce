package stack

import (
	"net"
	"net/netip"

	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

func (n *gVisorStack) newUDP(events *waiter.Queue) (tcpip.Endpoint, error) {
	endpoint, err := n.stack.NewEndpoint(udp.ProtocolNumber, ipv4.ProtocolNumber, events)
	if err != nil {
		return nil, stackError("opening a UDP socket", err)
	}
	options := endpoint.SocketOptions()
	options.SetReceiveBufferSize(int64(n.bufferBytes), false)
	options.SetSendBufferSize(int64(n.bufferBytes), false)
	options.SetBroadcast(true)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.granted.UDPBuffer = int(options.GetReceiveBufferSize())
	return endpoint, nil
}

func (n *gVisorStack) ListenUDP(local netip.AddrPort) (net.PacketConn, error) {
	events := new(waiter.Queue)
	endpoint, err := n.newUDP(events)
	if err != nil {
		return nil, err
	}
	if err := endpoint.Bind(fullAddress(local)); err != nil {
		endpoint.Close()
		return nil, stackError("listening on "+local.String(), err)
	}
	return gVisorUDP{gonet.NewUDPConn(events, endpoint)}, nil
}

func (n *gVisorStack) DialUDP(remote netip.AddrPort) (ConnectedUDP, error) {
	// gonet's reader would sleep through the error that a refusal brings.
	const all = waiter.ReadableEvents | waiter.WritableEvents | waiter.EventErr
	events, wakeUps := new(waiter.Queue), new(waiter.Queue)
	events.EventRegister(new(waiter.NewFunctionEntry(all, func(waiter.EventMask) { wakeUps.Notify(all) })))
	endpoint, err := n.newUDP(events)
	if err != nil {
		return nil, err
	}
	if err := endpoint.Connect(fullAddress(remote)); err != nil {
		endpoint.Close()
		return nil, stackError("dialling "+remote.String(), err)
	}
	return gonet.NewUDPConn(wakeUps, endpoint), nil
}

type gVisorUDP struct{ *gonet.UDPConn }

// WriteTo shortens an address in the 16-byte form, which gVisor takes for IPv6.
func (c gVisorUDP) WriteTo(datagram []byte, to net.Addr) (int, error) {
	if address, ok := to.(*net.UDPAddr); ok && len(address.IP) != header.IPv4AddressSize {
		to = &net.UDPAddr{IP: address.IP.To4(), Port: address.Port}
	}
	return c.UDPConn.WriteTo(datagram, to)
}

// SetReadBuffer keeps quic-go from warning: the buffers exceed what it asks for.
func (gVisorUDP) SetReadBuffer(int) error { return nil }

// SetWriteBuffer is as SetReadBuffer.
func (gVisorUDP) SetWriteBuffer(int) error { return nil }
