package byhand

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

var errEvicted = errors.New("this subscriber was evicted, and has missed whatever was published since: " +
	"it was silent for 2 s, or its output or its link held the group up for evict-after")

// Subscriber returns a client that prints each payload of some topics on a line.
// It fails as soon as it may have missed one.
func Subscriber(topics []string, wait bool) (Role, error) {
	for _, name := range topics {
		if err := client.CheckTopic(name); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, p Process) error {
		s := &subscriber{
			session: newSession(ctx, p), names: slices.Compact(slices.Sorted(slices.Values(topics))), wait: wait,
			toWrite: make(chan []byte, 1), written: make(chan error, 1),
		}
		s.printer = &printer{listener: listener{s.session}, next: map[wire.Member]*position{}}
		go s.write()
		err := s.run(ctx, s)
		return cmp.Or(err, s.drain())
	}, nil
}

// A subscriber prints beside its event loop, and acknowledges only what it has
// printed. So a slow reader holds the publishers back, while heartbeats go on.
type subscriber struct {
	*session
	names   []string
	wait    bool
	printer *printer

	toWrite chan []byte
	written chan error
	// While busy, write has the spare buffer, which holds all up to receipt.
	busy    bool
	spare   []byte
	receipt client.Receipt
}

func (s *subscriber) Start(env node.Env) {
	s.connect(env, s.printer, true)
	for _, name := range s.names {
		s.topics = append(s.topics, s.Subscribe(name, s.wait))
	}
}

// write tells the event loop of each buffer that it has written, with an input of one byte.
func (s *subscriber) write() {
	for text := range s.toWrite {
		_, err := s.process.Out.Write(text)
		s.written <- err
		_ = s.process.Node.Input(s.running, []byte{0}) // once the loop has ended, drain waits instead
	}
}

func (s *subscriber) Input(_ node.Env, data []byte) {
	if len(data) == 0 {
		s.leave(nil)
	} else if err := s.awaitWrite(); err != nil {
		s.leave(err)
	} else {
		s.receipt.Acknowledge()
		s.print()
	}
}

func (s *subscriber) Receive(env node.Env, from node.ID, m node.Message) {
	s.Client.Receive(env, from, m)
	s.print()
}

func (s *subscriber) Timer(env node.Env, id node.TimerID) {
	s.Client.Timer(env, id)
	s.print()
}

func (s *subscriber) print() {
	switch {
	case s.busy || s.leaving:
	case len(s.printer.text) == 0:
		s.Receipt().Acknowledge()
	default:
		s.receipt = s.Receipt()
		s.startWrite()
	}
}

func (s *subscriber) startWrite() {
	s.busy, s.spare, s.printer.text = true, s.printer.text, s.spare[:0]
	s.toWrite <- s.spare
}

func (s *subscriber) awaitWrite() error {
	s.busy = false
	if err := <-s.written; err != nil {
		s.printer.text = nil
		return fmt.Errorf("printing a payload: %w", err)
	}
	return nil
}

// drain prints what was received before the end.
func (s *subscriber) drain() (err error) {
	defer close(s.toWrite)
	if s.busy {
		err = s.awaitWrite()
	}
	if len(s.printer.text) > 0 {
		s.startWrite()
		err = s.awaitWrite()
	}
	return err
}

// A printer is a subscriber's [client.Application].
type printer struct {
	listener
	text []byte
	// next holds the number of the line that is due from each publisher.
	next   map[wire.Member]*position
	recent *position
}

type position struct {
	publisher wire.Member
	topic     *client.Topic
	line      uint64
	// dropped says that the publisher went without leaving, and so may be back.
	dropped bool
}

func (p *printer) Ready(t *client.Topic) {
	p.printf("subscribed to %q in %s", t.Name(), groupName(t.Group()))
}

func (p *printer) Receive(t *client.Topic, publication *client.Publication) {
	line, _ := binary.Uvarint(publication.Label)
	if from := publication.From; p.recent == nil || p.recent.publisher != from {
		if p.next[from] == nil {
			p.next[from] = &position{publisher: from, topic: t, line: line}
		}
		p.recent = p.next[from]
	}
	switch due := p.recent; {
	case line == due.line:
		due.line++
		p.text = append(append(p.text, publication.Payload...), '\n')
	case line > due.line:
		p.leave(fmt.Errorf("topic %q: missed lines %d to %d of the publisher at %s, while the two were apart", t.Name(), due.line+1, line, address(due.publisher)))
	}
}

func (p *printer) Install(g wire.Group, view wire.View) {
	p.journal.Install(g, view)
	p.recent = nil
	maps.DeleteFunc(p.next, func(publisher wire.Member, at *position) (left bool) {
		switch {
		case !at.topic.Ready() || at.topic.Group() != g:
		case slices.Contains(view.Members, publisher):
			at.dropped = false
		case slices.Contains(at.topic.Dropped(), publisher):
			at.dropped = true
			p.printf("lost the publisher at %s after its line %d: later lines are missing unless it comes back", address(publisher), at.line)
		default:
			return !at.dropped
		}
		return false
	})
}

func (p *printer) Notify(g wire.Group, event wire.Event) {
	p.listener.Notify(g, event)
	if event == wire.Evicted && slices.ContainsFunc(p.topics, func(t *client.Topic) bool { return t.Ready() && t.Group() == g }) {
		p.leave(errEvicted)
	}
}
