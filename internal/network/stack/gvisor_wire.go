package stack

import (
	"bufio"
	"encoding/binary"
	"net"
	"runtime"
	"sync"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
)

// LengthPrefix is the size of what precedes each packet on a userspace device.
const LengthPrefix = 2

const (
	streamBufferBytes = 4 << 20
	readBytes         = 64 << 10
	// maxUnsent is how much the stack may write ahead before it has to wait.
	maxUnsent = 256 << 10
)

// A wire carries a gVisorStack's packets over a stream to the fabric. It never
// drops one: a full stream makes the sender wait.
type wire struct {
	// Endpoint supplies the dull half of a link; its own queue is unused.
	*channel.Endpoint
	conn *net.UnixConn

	mu      sync.Mutex
	changed sync.Cond
	unsent  []byte
	closed  bool
}

func newWire(conn *net.UnixConn, mtu int) *wire {
	w := &wire{Endpoint: channel.New(0, uint32(mtu), ""), conn: conn}
	w.changed.L = &w.mu
	// The fabric corrupts nothing.
	w.LinkEPCapabilities = stack.CapabilityRXChecksumOffload
	return w
}

// WritePackets queues, so that one system call can carry many packets.
func (w *wire) WritePackets(packets stack.PacketBufferList) (int, tcpip.Error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.unsent) >= maxUnsent && !w.closed {
		w.changed.Wait()
	}
	if w.closed {
		return 0, &tcpip.ErrClosedForSend{}
	}
	for _, packet := range packets.AsSlice() {
		w.unsent = binary.BigEndian.AppendUint16(w.unsent, uint16(packet.Size()))
		views, skip := packet.AsViewList()
		for view := views.Front(); view != nil; view = view.Next() {
			skipped := min(skip, view.Size())
			w.unsent = append(w.unsent, view.AsSlice()[skipped:]...)
			skip -= skipped
		}
	}
	w.changed.Broadcast()
	return packets.Len(), nil
}

// run returns when the fabric has closed its end.
func (w *wire) run() {
	var sender sync.WaitGroup
	sender.Go(w.send)
	w.receive()
	w.conn.Close()
	w.mu.Lock()
	w.closed = true
	w.changed.Broadcast()
	w.mu.Unlock()
	sender.Wait()
}

func (w *wire) send() {
	var batch []byte
	for {
		w.mu.Lock()
		for len(w.unsent) == 0 && !w.closed {
			w.changed.Wait()
		}
		batch, w.unsent = w.unsent, batch[:0]
		w.changed.Broadcast()
		w.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		// After a failure the receiver ends too; until then, packets are discarded.
		_, _ = w.conn.Write(batch)
	}
}

func (w *wire) receive() {
	stream := bufio.NewReaderSize(w.conn, readBytes)
	for sinceYield := 0; ; {
		prefix, err := stream.Peek(LengthPrefix)
		if err != nil {
			return
		}
		frame, err := stream.Peek(LengthPrefix + int(binary.BigEndian.Uint16(prefix)))
		if err != nil {
			return
		}
		packet := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(frame[LengthPrefix:])})
		w.InjectInbound(ipv4.ProtocolNumber, packet)
		packet.DecRef()
		_, _ = stream.Discard(len(frame))
		// On one thread, the sockets' readers must get a turn before their buffers fill.
		if sinceYield += len(frame); sinceYield >= readBytes {
			sinceYield = 0
			runtime.Gosched()
		}
	}
}
