package byhand

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lossybench/lossybench/internal/textfile"
	"github.com/lossybench/lossybench/internal/trial"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Publisher returns a client that waits for some subscribers, publishes each
// line of its input, and ends when all are stable. qos is a name or a file.
func Publisher(topic, qos string, subscribers int) (Role, error) {
	if err := client.CheckTopic(topic); err != nil {
		return nil, err
	}
	if subscribers < 0 || subscribers >= wire.MaxMembers {
		return nil, fmt.Errorf("a publisher can wait for 0 to %d subscribers, not %d", wire.MaxMembers-1, subscribers)
	}
	layers, err := findQoS(qos)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, process Process) error {
		p := &publisher{session: newSession(ctx, process), topic: topic, qos: layers}
		p.feeder = &feeder{
			listener: listener{p.session}, awaited: subscribers, present: map[wire.Member]bool{},
			hungry: make(chan struct{}, 1), unreadable: make(chan error, 1),
		}
		go p.feeder.read()
		return p.run(ctx, p)
	}, nil
}

func findQoS(nameOrFile string) (stack.Stack, error) {
	s, unknown := stack.Named(nameOrFile)
	if unknown == nil {
		return s, nil
	}
	text, err := textfile.Read(nameOrFile, trial.MaxParamFile)
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%w; nor is %s a file", unknown, nameOrFile)
	} else if err != nil {
		return s, err
	}
	if s, err = stack.Parse(text); err != nil {
		return s, fmt.Errorf("%s: %w", nameOrFile, err)
	}
	return s, nil
}

// A publisher takes its lines as input, some at a time.
type publisher struct {
	*session
	topic  string
	qos    stack.Stack
	feeder *feeder
}

func (p *publisher) Start(env node.Env) {
	p.connect(env, p.feeder)
	p.topics = append(p.topics, p.Announce(p.topic, p.qos))
}

func (p *publisher) Input(_ node.Env, lines []byte) {
	if len(lines) == 0 {
		p.feeder.finish()
		return
	}
	p.feeder.unsent = lines
	p.feeder.Writable()
	p.Flush()
}

func (p *publisher) Timer(env node.Env, id node.TimerID) {
	p.Client.Timer(env, id)
	if id == wire.TickTimer {
		p.feeder.callSubscribers()
	}
}

// A feeder is a publisher's [client.Application].
type feeder struct {
	listener
	// present holds the subscribers that have answered in this view.
	present map[wire.Member]bool
	awaited int
	begun   bool

	unsent    []byte
	published int
	// hungry asks read for more lines, and unreadable says why there are none.
	hungry     chan struct{}
	unreadable chan error
}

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

func (f *feeder) finish() {
	var err error
	select {
	case err = <-f.unreadable:
	default: // interrupted
	}
	if errors.Is(err, bufio.ErrTooLong) {
		err = client.ErrTooLarge
	}
	if err != nil {
		err = fmt.Errorf("line %d: %w", f.published+1, err)
	}
	f.leave(err)
}

func (f *feeder) Ready(t *client.Topic) {
	f.printf("announced %q in %s", t.Name(), groupName(t.Group()))
	if f.awaited > 0 {
		f.printf("waiting for subscribers: %d", f.awaited)
	}
	f.callSubscribers()
}

func (f *feeder) Install(g wire.Group, view wire.View) {
	f.journal.Install(g, view)
	clear(f.present)
}

func (f *feeder) Present(topic string, subscriber wire.Member) {
	if topic == f.topics[0].Name() && !f.begun {
		f.present[subscriber] = true
		f.beginIfAttended()
	}
}

func (f *feeder) callSubscribers() {
	if f.beginIfAttended(); !f.begun && f.topics[0].Ready() {
		f.Census(f.topics[0])
	}
}

func (f *feeder) beginIfAttended() {
	if !f.begun && f.topics[0].Ready() && len(f.present) >= f.awaited {
		f.begun = true
		f.hungry <- struct{}{}
	}
}

func (f *feeder) Writable() {
	for len(f.unsent) > 0 && !f.leaving {
		line, rest, _ := bytes.Cut(f.unsent, []byte{'\n'})
		if err := f.Publish(f.topics[0], nil, line); errors.Is(err, client.ErrBlocked) {
			return
		} else if err != nil {
			f.leave(fmt.Errorf("line %d: %w", f.published+1, err))
			return
		}
		f.published++
		if f.unsent = rest; len(rest) == 0 {
			f.hungry <- struct{}{}
		}
	}
}
