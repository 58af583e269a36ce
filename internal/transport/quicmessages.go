package transport

import (
	"context"

	"github.com/quic-go/quic-go"
)

// A streamPerFrame sends each frame on a stream of its own, so that none waits for another's lost packet.
type streamPerFrame struct {
	conn *quic.Conn
	// unused is a stream that offer opened, and could not write to.
	unused *quic.SendStream
}

func (s *streamPerFrame) offer(batch []byte) (taken int, done bool) {
	return eachFrame(batch, func(frame []byte) bool {
		stream, err := s.conn.OpenUniStream()
		if err != nil {
			return false
		}
		if _, written := (quicSink{stream}).offer(frame); !written {
			s.unused = stream
			return false
		}
		_ = stream.Close() // The main stream's reader reports a connection that has ended.
		return true
	})
}

func (s *streamPerFrame) write(batch []byte) (err error) {
	eachFrame(batch, func(frame []byte) bool {
		err = s.writeFrame(frame)
		return err == nil
	})
	return err
}

func (s *streamPerFrame) writeFrame(frame []byte) (err error) {
	stream := s.unused
	s.unused = nil
	if stream == nil {
		if stream, err = s.conn.OpenUniStreamSync(context.Background()); err != nil {
			return err
		}
	}
	if _, err := stream.Write(frame); err != nil {
		return err
	}
	return stream.Close()
}

const (
	// quicDatagramOverhead is what quic-go keeps free in a packet for its header and tag.
	quicDatagramOverhead = 37
	// quicDatagramQueue is how many datagrams quic-go takes before SendDatagram blocks.
	quicDatagramQueue = 32
)

// quicDatagramRoom is the largest frame, with its header.
func quicDatagramRoom(mtu int) int { return quicPacketSize(mtu) - quicDatagramOverhead }

// A datagramPerFrame sends each frame as a datagram of RFC 9221. Those are
// never sent again, but they do wait for the congestion window.
type datagramPerFrame struct {
	conn     *quic.Conn
	trace    *connectionTrace
	serials  sendSerials
	datagram []byte
}

func (d *datagramPerFrame) offer(batch []byte) (taken int, done bool) {
	return eachFrame(batch, func(frame []byte) bool {
		waiting := d.serials.next - d.trace.nextDatagram.Load()
		return waiting < quicDatagramQueue && d.send(frame) == nil
	})
}

func (d *datagramPerFrame) write(batch []byte) (err error) {
	eachFrame(batch, func(frame []byte) bool {
		err = d.send(frame)
		return err == nil
	})
	return err
}

func (d *datagramPerFrame) send(frame []byte) error {
	d.datagram, _ = d.serials.appendDatagram(d.datagram[:0], frame)
	return d.conn.SendDatagram(d.datagram)
}

// readDatagrams ends with its connection, whose main reader reports that.
func (e *Endpoint) readDatagrams(l *link, s *session, c *quicConn) {
	for {
		datagram, err := c.conn.ReceiveDatagram(context.Background())
		if err != nil {
			return
		}
		s.heard.Store(true)
		v, ok := e.datagramEvent(datagram, c.trace().id)
		v.link = l
		e.mu.Lock()
		e.awaitRoom()
		if ok && l.conn == s {
			e.post(v)
		}
		e.mu.Unlock()
	}
}
