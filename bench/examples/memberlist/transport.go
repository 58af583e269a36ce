package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/lossybench/lossybench/node"
)

const port = 7946

// A transport is a [memberlist.Transport] on a node's sockets.
type transport struct {
	host    node.Host
	udp     net.PacketConn
	tcp     net.Listener
	packets chan *memberlist.Packet
	streams chan net.Conn
}

func listen(host node.Host) (t *transport, err error) {
	t = &transport{host: host, packets: make(chan *memberlist.Packet), streams: make(chan net.Conn)}
	if t.udp, err = host.ListenPacket("udp", fmt.Sprint(":", port)); err != nil {
		return nil, err
	}
	if t.tcp, err = host.Listen("tcp", fmt.Sprint(":", port)); err != nil {
		return nil, err
	}
	go t.readPackets()
	go t.acceptStreams()
	return t, nil
}

func (t *transport) readPackets() {
	buffer := make([]byte, 1<<16)
	for {
		if size, from, err := t.udp.ReadFrom(buffer); err == nil {
			t.packets <- &memberlist.Packet{Buf: slices.Clone(buffer[:size]), From: from, Timestamp: time.Now()}
		} else if errors.Is(err, net.ErrClosed) {
			return
		}
	}
}

func (t *transport) acceptStreams() {
	for {
		if conn, err := t.tcp.Accept(); err == nil {
			t.streams <- conn
		} else if errors.Is(err, net.ErrClosed) {
			return
		}
	}
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.host.Addr(t.host.Self()).AsSlice(), port, nil
}

func (t *transport) WriteTo(packet []byte, address string) (time.Time, error) {
	to, err := netip.ParseAddrPort(address)
	if err == nil {
		_, err = t.udp.WriteTo(packet, net.UDPAddrFromAddrPort(to))
	}
	return time.Now(), err
}

func (t *transport) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return t.host.Dial(ctx, "tcp", address)
}

func (t *transport) PacketCh() <-chan *memberlist.Packet { return t.packets }
func (t *transport) StreamCh() <-chan net.Conn           { return t.streams }
func (t *transport) Shutdown() error                     { return errors.Join(t.udp.Close(), t.tcp.Close()) }
