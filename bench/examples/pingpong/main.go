// Command pingpong uses lossybench as a library. It plays one rally between two
// endpoints on loopback. Its test plays the same rally with nodetest.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/netip"
	"time"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/transport"
)

const strokes = 10

// answer returns the ball, which counts the strokes, unless the rally is over.
func answer(ball []byte) (next []byte, over bool) { return []byte{ball[0] + 1}, ball[0] == strokes }

// A player plays the rally as a protocol.
type player struct{}

func (player) Start(env node.Env) {
	if env.Self() == 1 {
		env.Send(2, node.Message{Data: []byte{1}})
	}
}

func (player) Receive(env node.Env, from node.ID, m node.Message) {
	if ball, over := answer(m.Data); over {
		env.Observe("over", m.Data)
	} else {
		env.Send(from, node.Message{Data: ball})
	}
}

// A side plays the rally on a bare endpoint.
type side struct {
	*transport.Endpoint
	last byte
}

func (s *side) Frame(from transport.Peer, stream uint16, data []byte) {
	s.last = data[0]
	if ball, over := answer(data); !over {
		s.Send(from, stream, nil, ball)
	}
}

func (*side) Up(transport.Peer)       {}
func (*side) Down(transport.Peer)     {}
func (*side) Writable(transport.Peer) {}

// anyPort is the host's stack, which notes the port that the system chose.
type anyPort struct {
	transport.HostStack
	address netip.AddrPort
}

func (s *anyPort) ListenTCP(local netip.AddrPort, options transport.TCPOptions) (net.Listener, error) {
	listener, err := s.HostStack.ListenTCP(local, options)
	if err == nil {
		s.address = listener.Addr().(*net.TCPAddr).AddrPort()
	}
	return listener, err
}

// rally returns the last stroke that the first side received.
func rally(ctx context.Context) (byte, error) {
	loopback := netip.MustParseAddrPort("127.0.0.1:0")
	stacks := map[transport.Peer]*anyPort{1: {address: loopback}, 2: {address: loopback}}
	sides := map[transport.Peer]*side{}
	for self, stack := range stacks {
		endpoint, err := transport.Listen(transport.Config{
			Settings: transport.Settings{Name: "tcp"}, Self: self, Stack: stack,
			Address: func(peer transport.Peer) netip.AddrPort { return stacks[peer].address },
		})
		if err != nil {
			return 0, err
		}
		defer endpoint.Close()
		sides[self] = &side{Endpoint: endpoint}
	}
	sides[1].Send(2, 0, nil, []byte{1})
	for sides[1].last < strokes {
		sides[1].Flush()
		sides[2].Flush()
		select {
		case <-sides[1].Ready():
			sides[1].Poll(sides[1])
		case <-sides[2].Ready():
			sides[2].Poll(sides[2])
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return sides[1].last, nil
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	last, err := rally(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("the rally had", last, "strokes")
}
