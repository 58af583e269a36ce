package control

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

// A brokenStack opens no real socket. A nil error makes that call wait for ever.
type brokenStack struct {
	transport.Stack
	net.Listener
	dialError, acceptError error
	closed                 chan struct{}
}

func (s brokenStack) ListenTCP(netip.AddrPort, transport.TCPOptions) (net.Listener, error) {
	return s, nil
}

func (s brokenStack) DialTCP(ctx context.Context, _ netip.AddrPort, _ transport.TCPOptions) (net.Conn, error) {
	if s.dialError != nil {
		return nil, s.dialError
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func (s brokenStack) Accept() (net.Conn, error) {
	if s.acceptError != nil {
		return nil, s.acceptError
	}
	<-s.closed
	return nil, net.ErrClosed
}

func (s brokenStack) Close() error {
	close(s.closed)
	return nil
}

// setUp returns the error with which connecting to one peer ends within the time.
func setUp(t *testing.T, stack brokenStack, within time.Duration) (failure error) {
	synctest.Test(t, func(t *testing.T) {
		stack.closed = make(chan struct{})
		endpoint, err := transport.Listen(transport.Config{
			Settings: transport.Settings{Name: "tcp"}, Self: 1, Stack: stack,
			Address: func(transport.Peer) netip.AddrPort { return netip.AddrPort{} },
		})
		if err != nil {
			t.Fatal(err)
		}
		defer endpoint.Close()
		p := newPrimer(endpoint, 0, func() {})
		p.connect([]node.ID{2})
		for deadline := time.After(within); failure == nil; failure = p.err() {
			endpoint.Flush()
			select {
			case <-endpoint.Ready():
				endpoint.Poll(p)
			case <-deadline:
				return
			}
		}
	})
	return failure
}

func TestSetUpFailsAtOnceWithTheCause(t *testing.T) {
	cause := errors.New("too many open files")
	for name, stack := range map[string]brokenStack{"dialling": {dialError: cause}, "accepting": {acceptError: cause}} {
		err := setUp(t, stack, time.Second)
		if !errors.Is(err, cause) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSetUpWaitsForASlowPeer(t *testing.T) {
	err := setUp(t, brokenStack{}, 5*time.Minute)
	if err != nil {
		t.Error(err)
	}
}
