package stack

import (
	"cmp"
	"errors"
	"math"
	"reflect"
	"slices"
	"time"

	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/waiter"

	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/network/stack/internal/tcpsender"
	"github.com/lossybench/lossybench/internal/transport"
)

const (
	// noTimeout keeps gVisor from ever retransmitting.
	noTimeout = 10 * 365 * 24 * time.Hour
	// linuxGiveUp is what Linux's fifteen retries take.
	linuxGiveUp = 15 * time.Minute
)

var errUnknownGVisor = errors.New("this version of gvisor.dev/gvisor hides its TCP's congestion window, " +
	"so lossybench cannot make it send as Linux does: require the version in lossybench's go.mod")

// senderStatePath finds the one private field that is needed, in the type of gVisor's TCP
// endpoints. gVisor has no option for its congestion window, and a patched copy would
// not reach the modules that import this one.
func senderStatePath(endpoint reflect.Type) ([]int, error) {
	sender, found := endpoint.FieldByName("snd")
	if !found || sender.Type.Kind() != reflect.Pointer || sender.Type.Elem().Kind() != reflect.Struct {
		return nil, errUnknownGVisor
	}
	state, found := sender.Type.Elem().FieldByName("TCPSenderState")
	if !found || state.Type != reflect.TypeFor[tcp.TCPSenderState]() {
		return nil, errUnknownGVisor
	}
	return slices.Concat(sender.Index, state.Index), nil
}

// adopt hands the sending of a connection to a [flow], before anything is written to it.
func (n *gVisorStack) adopt(endpoint *tcp.Endpoint, events *waiter.Queue, options transport.TCPOptions) (*flow, error) {
	f := &flow{
		link: n.link, endpoint: endpoint, events: events, maxBuffer: n.bufferBytes,
		id: endpoint.Info().(*stack.TransportEndpointInfo).ID,
		// To the sender, a time of 0 means never.
		epoch: clock.StartStopwatch(time.Now().Add(-tcpsender.TimestampTick)),
	}
	if chosen := endpoint.SocketOptions().GetSendBufferSize(); chosen != tcp.DefaultSendBufferSize {
		f.maxBuffer = int(chosen) // A program has set SO_SNDBUF.
	}
	// Setting a size ends gVisor's own tuning, which would follow its boundless window.
	endpoint.SocketOptions().SetSendBufferSize(int64(min(options.InitialWindow*sendBufferPerPacket, f.maxBuffer)), true)
	hangUp := waiter.NewFunctionEntry(waiter.EventHUp, func(waiter.EventMask) { f.endIfClosed() })
	events.EventRegister(&hangUp)

	endpoint.LockUser()
	defer endpoint.UnlockUser()
	field, err := reflect.ValueOf(endpoint).Elem().FieldByIndexErr(n.senderState)
	if err != nil {
		return nil, errors.New("the socket was closed before its connection was established")
	}
	state := (*tcp.TCPSenderState)(field.Addr().UnsafePointer())
	state.SndCwnd, state.RTO = math.MaxInt32, noTimeout
	n.link.mu.Lock()
	defer n.link.mu.Unlock()
	f.origin = state.SndNxt
	f.sender = n.link.newSender(options, state.RTTState.SRTT)
	if !f.closed() {
		n.link.flows[f.id] = f
	}
	return f, nil
}

func (l *gVisorLink) newSender(options transport.TCPOptions, handshake time.Duration) *tcpsender.Sender {
	return tcpsender.New(tcpsender.Config{
		Cubic: options.Congestion == "cubic", InitialWindow: options.InitialWindow, SegmentBytes: l.segmentBytes(),
		RTOMin: options.RTOMin, GiveUpAfter: cmp.Or(options.GiveUpAfter, linuxGiveUp), HandshakeRTT: handshake,
	})
}

func (f *flow) closed() bool {
	state := f.endpoint.EndpointState()
	return state == tcp.StateClose || state == tcp.StateError
}

func (f *flow) endIfClosed() {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	if f.link.flows[f.id] == f && f.closed() {
		f.end()
	}
}
