package ftps_test

import (
	"slices"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/sim"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/ftps"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/history"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A plant is a bug. It sees each message before its receiver does, and may change
// it or answer it.
type plant func(env node.Env, from node.ID, m *node.Message)

type planted struct {
	trapped
	plant plant
}

func (p *planted) Receive(env node.Env, from node.ID, m node.Message) {
	p.plant(env, from, &m)
	p.trapped.Receive(env, from, m)
}

// rewriting returns a plant that edits the body of one kind of message.
func rewriting[T any, Body interface {
	*T
	wire.Body
}](kind node.Kind, edit func(env node.Env, from node.ID, body Body)) plant {
	return func(env node.Env, from node.ID, m *node.Message) {
		var coder wire.Coder
		if body := Body(new(T)); m.Kind == kind && coder.Decode(m.Data, body) {
			edit(env, from, body)
			m.Data = coder.Encode(nil, body)
		}
	}
}

// publishing returns a plant that edits each batch as it reaches the leading store.
func publishing(edit func(env node.Env, from node.ID, id int, c *durable.Command)) plant {
	return rewriting(wire.Write, func(env node.Env, from node.ID, w *durable.Write) {
		var coder wire.Coder
		var c durable.Command
		if coder.Decode(w.Command, &c) && c.Action == durable.Publish {
			edit(env, from, w.ID, &c)
			w.Command = coder.Encode(nil, &c)
		}
	})
}

// replaying returns a plant that edits the feeds of the restarted subscriber.
func replaying(edit func(*durable.Feed)) plant {
	return rewriting(wire.Feed, func(env node.Env, _ node.ID, f *durable.Feed) {
		if env.Incarnation() > 0 && len(f.Batches) > 3 {
			edit(f)
		}
	})
}

func TestTheCheckerCatchesBugsPlantedInDurableTopics(t *testing.T) {
	for name, c := range map[string]struct {
		plant plant
		want  string
	}{
		"none": {publishing(func(node.Env, node.ID, int, *durable.Command) {}), ""},
		"an early acknowledgement": {publishing(func(env node.Env, from node.ID, id int, c *durable.Command) {
			stored := durable.Stored{ID: id, Next: c.Serial + c.Batch.Count}
			env.Send(from, node.Message{Kind: wire.Stored, Stream: wire.Stores.Number(), Data: new(wire.Coder).Encode(nil, &stored)})
		}), "was acknowledged when only 0 of the 3 stores had it on disk"},
		"no memory of publishers": {func(env node.Env, from node.ID, m *node.Message) {
			publishing(func(env node.Env, _ node.ID, _ int, c *durable.Command) {
				c.Session, c.Acknowledged = env.Rand().Uint64(), c.Serial
			})(env, from, m)
			rewriting(wire.Stored, func(_ node.Env, _ node.ID, s *durable.Stored) { s.Verdict = durable.Done })(env, from, m)
		}, "twice, or out of order"},
		"a gap in replay": {replaying(func(f *durable.Feed) {
			f.Batches = append(f.Batches[:2], f.Batches[3:]...)
		}), "where another got message"},
		"a replay that starts late": {rewriting(wire.Stored, func(env node.Env, _ node.ID, s *durable.Stored) {
			if env.Incarnation() > 0 && s.Action == durable.Open {
				s.Next += 40
			}
		}), "has a gap"},
		"a gap passed off as retention": {replaying(func(f *durable.Feed) { f.Oldest = f.Position + 2 }), "the log was never full"},
		"an altered replay":             {replaying(func(f *durable.Feed) { f.Batches[1].Data[30]++ }), "altered"},
	} {
		t.Run(name, func(t *testing.T) {
			workload := ftps.Workload()
			workload.New = func(setup node.Setup, self node.ID) node.Protocol {
				return &planted{trapped{protocol: ftps.Workload().New(setup, self)}, c.plant}
			}
			report := sim.Run(t.Context(), trialtest.Spec(t, workload, 3,
				"qos=durable", "publish-rate=300", "duration=600ms", "sync-time=5ms", "heartbeat=20ms", "suspect-after=100ms",
				"elected+100ms kill 3", "elected+200ms restart 3", "elected+300ms kill store",
			), sim.Options{})
			if c.want == "" {
				trialtest.Expect(t, report, reports.StatusOK)
			} else {
				trialtest.Expect(t, report, reports.StatusViolation, "property 12", c.want)
			}
		})
	}
}

// A hastyStore goes on as if each write were synced, one call before it is.
type hastyStore struct {
	trapped
	disk lateDisk
}

type lateDisk struct {
	node.Env
	unsynced []byte
}

func (d *lateDisk) Observe(topic string, data []byte) {
	if topic == new(history.Synced).Name() {
		d.unsynced = slices.Clone(data)
	} else {
		d.Env.Observe(topic, data)
	}
}

func (s *hastyStore) Start(env node.Env) {
	s.disk.Env = env
	s.trapped.Start(&s.disk)
}

func (s *hastyStore) Timer(env node.Env, id node.TimerID) {
	if s.disk.unsynced != nil {
		env.Observe(new(history.Synced).Name(), s.disk.unsynced)
		s.disk.unsynced = nil
	}
	s.trapped.Timer(env, id)
}

// The write is on disk long before the publisher hears of it, so only the answer shows the bug.
func TestTheCheckerCatchesAFollowerThatAnswersBeforeItsSync(t *testing.T) {
	workload := ftps.Workload()
	workload.New = func(setup node.Setup, self node.ID) node.Protocol {
		return &hastyStore{trapped: trapped{protocol: ftps.Workload().New(setup, self)}}
	}
	report := sim.Run(t.Context(), trialtest.Spec(t, workload, 2, "qos=durable", "duration=20ms"), sim.Options{})
	trialtest.Expect(t, report, reports.StatusViolation, "property 12", "told its leader that it had entry")
}
