package load

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

// A stillEnv fires no timer, and keeps the last operation that has ended.
type stillEnv struct {
	now   time.Duration
	ended model.Operation
}

func (*stillEnv) Self() node.ID                        { return 1 }
func (e *stillEnv) Now() time.Duration                 { return e.now }
func (*stillEnv) SetTimer(node.TimerID, time.Duration) {}

func (e *stillEnv) Observe(topic string, data []byte) {
	if topic == topicEnded {
		_ = json.Unmarshal(data, &e.ended)
	}
}

func TestTheTimeoutHoldsBetweenTicks(t *testing.T) {
	const timeout = 10 * time.Millisecond
	for latency, want := range map[time.Duration]model.Status{timeout - 1: model.Succeeded, timeout + 1: model.Unknown} {
		config := ConfigOf(model.Named("echo"), node.Setup{}, Span(1, 1))
		config.Rate, config.Duration, config.OpTimeout = 1, time.Second, timeout
		env, clients := &stillEnv{now: time.Second}, NewClients(config, func(*model.Operation) {})
		clients.Start(env)
		clients.Input(model.Encode(Order{Action: orderLoad, At: env.now}))
		clients.Timer(timerLoad)
		env.now += latency
		clients.Answer(Answer{ID: 1, Body: []byte(`{"type":"echo_ok"}`)})
		if env.ended.Status != want {
			t.Errorf("an answer after %s has the outcome %q, want %q", latency, env.ended.Status, want)
		}
	}
}
