package byhand

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Publisher returns a client that waits for some subscribers, publishes each
// line of its input, and ends when all are confirmed. qos is a name or a file.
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
		p.feeder = newFeeder(p.session, subscribers)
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
	p.connect(env, p.feeder, false)
	p.topics = append(p.topics, p.Announce(p.topic, p.qos))
}

func (p *publisher) Input(_ node.Env, lines []byte) {
	if len(lines) == 0 {
		p.feeder.endInput()
		return
	}
	p.feeder.backlog.add(lines)
	p.feeder.reading = false
	p.feeder.Writable()
	p.Flush()
}

func (p *publisher) Receive(env node.Env, from node.ID, m node.Message) {
	p.Client.Receive(env, from, m)
	p.feeder.confirm()
}

func (p *publisher) Timer(env node.Env, id node.TimerID) {
	p.Client.Timer(env, id)
	if id == wire.TickTimer {
		p.feeder.callSubscribers()
	}
	p.feeder.confirm()
}
