// Package control is the protocol between the orchestrator and one node, and
// the agent that obeys it in the node. It never crosses the emulated network.
//
// A launcher gives a node its Attach. For each trial the orchestrator then
// sends Connect, Prime, Prepare, Start and Finish; the node
// answers each with Done, or with Counts where it says so.
package control

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/rawio"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
)

// A Type says what a frame holds.
type Type uint8

// From the orchestrator to a node.
const (
	TypeAttach  Type = iota + 1 // Attach
	TypeConnect                 // Connect
	TypePrime                   // Prime
	TypeRestore                 // the records of an eventloop.Disk, which belong to the next Prepare
	TypePrepare                 // Prepare
	TypeStart                   // nothing
	TypeInput                   // bytes
	TypeCount                   // nothing; answered with Counts
	TypeTally                   // the same, but cheap: the stack's totals are not read again
	TypeFinish                  // nothing; stops the protocol, answered with Counts
	TypeWake                    // nothing; makes the node take a turn, and is not answered
	TypeStop                    // nothing; asks Go code with its own sockets to end, and is not answered
)

// From a node to the orchestrator.
const (
	TypeDone        Type = iota + 16 // Done
	TypeCounts                       // Counts
	TypeProgress                     // Counts that nobody asked for
	TypeLog                          // eventloop.Log: what a trace has gained, before each Counts
	TypeObservation                  // see AppendObservation
	TypeSave                         // bytes
	TypeAppend                       // bytes
)

const (
	headerSize = 5
	// maxFrame holds a full log, which is more than a Prepare with the largest files.
	maxFrame = eventloop.MaxLogSize
)

// A Frame is one message.
type Frame struct {
	Type Type
	Body []byte
}

// Decode reads a frame that holds one of this package's structs.
func Decode[T Body](f Frame) (T, error) {
	var body T
	err := json.Unmarshal(f.Body, &body)
	return body, err
}

// Encode makes such a frame.
func Encode[T Body](t Type, body T) Frame {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic("a control message holds what JSON cannot: " + err.Error())
	}
	return Frame{Type: t, Body: encoded}
}

// A Conn is one end of a control socket. One goroutine may read while others write.
type Conn struct {
	Socket *net.UnixConn
	reader *bufio.Reader

	writing sync.Mutex
	writer  *rawio.Conn
	unsent  []byte
}

// NewConn takes over a socket.
func NewConn(socket *net.UnixConn) *Conn {
	return &Conn{Socket: socket, reader: bufio.NewReader(socket), writer: rawio.Wrap(socket)}
}

// Read returns the next frame, which the caller owns.
func (c *Conn) Read() (Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.reader, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.LittleEndian.Uint32(header[1:])
	if size > maxFrame {
		return Frame{}, fmt.Errorf("a control frame of %d bytes is over the limit of %d", size, maxFrame)
	}
	frame := Frame{Type: Type(header[0]), Body: make([]byte, size)}
	_, err := io.ReadFull(c.reader, frame.Body)
	return frame, err
}

// Queue adds a frame to those that Flush will write.
func (c *Conn) Queue(f Frame) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.unsent = binary.LittleEndian.AppendUint32(append(c.unsent, byte(f.Type)), uint32(len(f.Body)))
	c.unsent = append(c.unsent, f.Body...)
}

// Flush writes what is queued, if anything is.
func (c *Conn) Flush() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if len(c.unsent) == 0 {
		return nil
	}
	var err error
	if rest := c.unsent[c.writer.Offer(c.unsent):]; len(rest) > 0 {
		_, err = c.Socket.Write(rest)
	}
	c.unsent = c.unsent[:0]
	return err
}

const observationHeader = 8 + 8 + 4 + 4

// AppendObservation encodes an observation, without its node and incarnation,
// which the socket implies. It is the one frame too frequent for JSON.
func AppendObservation(to []byte, o eventloop.Observation) []byte {
	to = binary.LittleEndian.AppendUint64(to, uint64(o.At))
	to = binary.LittleEndian.AppendUint64(to, uint64(o.Cause))
	to = binary.LittleEndian.AppendUint32(to, uint32(o.Hops))
	to = binary.LittleEndian.AppendUint32(to, uint32(len(o.Topic)))
	return append(append(to, o.Topic...), o.Data...)
}

// ObservationFrame holds an observation that no traced message caused.
func ObservationFrame(o node.Observation) Frame {
	return Frame{Type: TypeObservation, Body: AppendObservation(nil, eventloop.Observation{Observation: o})}
}

// ParseObservation is the inverse of AppendObservation.
func ParseObservation(body []byte) (o eventloop.Observation, err error) {
	if len(body) < observationHeader {
		return o, io.ErrUnexpectedEOF
	}
	o.At = time.Duration(binary.LittleEndian.Uint64(body))
	o.Cause = eventloop.MessageID(binary.LittleEndian.Uint64(body[8:]))
	o.Hops = int(binary.LittleEndian.Uint32(body[16:]))
	topicSize, rest := int(binary.LittleEndian.Uint32(body[20:])), body[observationHeader:]
	if topicSize > len(rest) {
		return o, io.ErrUnexpectedEOF
	}
	o.Topic, o.Data = string(rest[:topicSize]), rest[topicSize:]
	return o, nil
}
