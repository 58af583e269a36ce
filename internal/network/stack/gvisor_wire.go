package stack

import (
	"bufio"
	"encoding/binary"
	"net"
	"runtime"
	"sync"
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
	conn *net.UnixConn

	mu      sync.Mutex
	changed sync.Cond
	unsent  []byte
	closed  bool
}

func newWire(conn *net.UnixConn) *wire {
	w := &wire{conn: conn}
	w.changed.L = &w.mu
	return w
}

// write queues, so that one system call can carry many packets.
func (w *wire) write(ip []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.unsent) >= maxUnsent && !w.closed {
		w.changed.Wait()
	}
	if !w.closed {
		w.unsent = append(binary.BigEndian.AppendUint16(w.unsent, uint16(len(ip))), ip...)
		w.changed.Broadcast()
	}
}

// run returns when the fabric has closed its end.
func (w *wire) run(link *gVisorLink) {
	var sender sync.WaitGroup
	sender.Go(w.send)
	w.receive(link)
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

func (w *wire) receive(link *gVisorLink) {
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
		f := link.deliver(frame[LengthPrefix:])
		if f != nil {
			f.resume()
		}
		_, _ = stream.Discard(len(frame))
		// On one thread, the sockets' readers must get a turn before their buffers fill.
		if sinceYield += len(frame); sinceYield >= readBytes {
			sinceYield = 0
			runtime.Gosched()
		}
	}
}
