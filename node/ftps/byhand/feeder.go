package byhand

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A feeder is a publisher's [client.Application].
//
// It labels each line with its number. So after an eviction it can send again
// all that was not confirmed, and the subscribers skip what they already have.
type feeder struct {
	listener
	backlog backlog
	label   []byte

	// subscribers have answered a census, and have neither left nor been dropped.
	subscribers map[wire.Member]bool
	awaited     int
	begun       bool
	absences    []absence

	// Each view opens with a census. Once that is stable, so are the lines of
	// earlier views. firstInView is the first line after it.
	opened      bool
	firstInView int
	// evicted lasts until the publisher has merged back.
	evicted bool

	// hungry asks read for more lines, and unreadable says why there are none.
	hungry         chan struct{}
	unreadable     chan error
	reading, ended bool
}

// An absence is the lines that a dropped subscriber did not confirm. It is open
// until the subscriber is back.
type absence struct {
	subscriber wire.Member
	from, to   int
	open       bool
}

func newFeeder(s *session, awaited int) *feeder {
	return &feeder{
		listener: listener{s}, awaited: awaited, subscribers: map[wire.Member]bool{},
		hungry: make(chan struct{}, 1), unreadable: make(chan error, 1),
	}
}

func (f *feeder) topic() *client.Topic { return f.topics[0] }

// read runs beside the event loop, and stays at most one buffer ahead of it.
func (f *feeder) read() {
	lines := bufio.NewScanner(f.process.In)
	lines.Buffer(make([]byte, 64<<10), wire.MaxPayload+len("\n"))
	lines.Split(wholeLines)
	for {
		select {
		case <-f.hungry:
		case <-f.running.Done():
			return
		}
		if !lines.Scan() {
			f.unreadable <- lines.Err()
			f.askToLeave()
			return
		}
		if f.process.Node.Input(f.running, lines.Bytes()) != nil {
			return
		}
	}
}

// wholeLines splits off all the lines that have been read, and at the end one with no newline.
func wholeLines(data []byte, atEOF bool) (advance int, token []byte, err error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// endInput takes the end of the input, or an interrupt.
func (f *feeder) endInput() {
	select {
	case err := <-f.unreadable:
		if errors.Is(err, bufio.ErrTooLong) {
			err = client.ErrTooLarge
		}
		f.endWith(err)
		f.confirm()
	default:
		if f.evicted {
			f.giveUp("interrupted while evicted")
		}
		f.finish()
	}
}

func (f *feeder) endWith(err error) {
	f.ended = true
	if err != nil {
		f.failure = errors.Join(f.failure, fmt.Errorf("line %d: %w", f.backlog.total+1, err))
	}
}

// confirm forgets the lines that every member has, and leaves after the last.
func (f *feeder) confirm() {
	b := &f.backlog
	if f.leaving {
		return
	}
	if f.opened && f.topic().Ready() {
		if upTo := b.next - f.topic().Unstable(); upTo >= f.firstInView {
			b.confirm(upTo)
		}
	}
	if f.ended && b.confirmed == b.total {
		f.finish()
	}
}

func (f *feeder) finish() {
	for _, a := range f.absences {
		if a.open {
			a.to = f.backlog.published
		}
		if a.to > a.from {
			f.failure = errors.Join(f.failure, fmt.Errorf("%d of %d lines were not confirmed by the subscriber at %s, which was dropped from the group at line %d",
				a.to-a.from, f.backlog.published, address(a.subscriber), a.from+1))
		}
	}
	f.absences = nil
	f.leave(nil)
}

func (f *feeder) giveUp(cause string) {
	b := &f.backlog
	f.failure = errors.Join(f.failure, fmt.Errorf("%s: %d of the %d lines read were not confirmed", cause, b.total-b.confirmed, b.total))
	f.evicted = false
	f.finish()
}

func (f *feeder) Ready(t *client.Topic) {
	f.printf("announced %q in %s", t.Name(), groupName(t.Group()))
	if f.awaited > 0 {
		f.printf("waiting for subscribers: %d", f.awaited)
	}
	f.callSubscribers()
}

func (f *feeder) Notify(g wire.Group, event wire.Event) {
	f.listener.Notify(g, event)
	switch {
	case !f.begun || f.leaving:
	case event == wire.Evicted:
		f.evicted, f.opened = true, false
		f.backlog.rewind()
		f.printf("holding the lines from %d on until this publisher has merged back", f.backlog.next+1)
	case event == wire.Stranded:
		f.giveUp("evicted, and could not merge back within evict-after")
	}
}

func (f *feeder) Install(g wire.Group, view wire.View) {
	f.journal.Install(g, view)
	f.opened = false
	if !f.begun || f.leaving {
		clear(f.subscribers)
		return
	}
	if f.topic().Held() {
		return
	}
	for subscriber := range f.subscribers {
		if slices.Contains(view.Members, subscriber) {
			continue
		}
		delete(f.subscribers, subscriber)
		if f.evicted || slices.Contains(f.topic().Dropped(), subscriber) {
			f.printf("dropped the subscriber at %s, which has not confirmed the lines from %d on", address(subscriber), f.backlog.confirmed+1)
			f.absences = append(f.absences, absence{subscriber: subscriber, from: f.backlog.confirmed, open: true})
		}
	}
	f.evicted = false
	f.Writable()
}

func (f *feeder) Present(topic string, subscriber wire.Member) {
	if topic != f.topic().Name() {
		return
	}
	f.subscribers[subscriber] = true
	for i := range f.absences {
		if a := &f.absences[i]; a.open && a.subscriber == subscriber {
			a.to, a.open = f.firstInView, false
		}
	}
	f.beginIfAttended()
}

func (f *feeder) callSubscribers() {
	if f.beginIfAttended(); !f.begun && f.topic().Ready() {
		f.Census(f.topic())
	}
}

func (f *feeder) beginIfAttended() {
	if !f.begun && f.topic().Ready() && len(f.subscribers) >= f.awaited {
		f.begun = true
		f.Writable()
	}
}

func (f *feeder) Writable() {
	b := &f.backlog
	if !f.begun || f.leaving {
		return
	}
	if !f.opened {
		if f.opened, f.firstInView = f.Census(f.topic()), b.next; !f.opened {
			return
		}
	}
	for b.next < b.total {
		f.label = binary.AppendUvarint(f.label[:0], uint64(b.next))
		line := b.nextLine()
		if err := f.Publish(f.topic(), f.label, line); errors.Is(err, client.ErrBlocked) {
			return
		} else if err != nil {
			b.total = b.next
			f.endWith(err)
			return
		}
		b.advance(line)
	}
	if !f.reading && !f.ended {
		f.reading = true
		f.hungry <- struct{}{}
	}
}
