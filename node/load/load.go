// Package load gives a workload clients, a checked history and the figures of a load.
// The workload names a model, such as lin-kv, and answers that model's requests.
//
// A state machine answers them in a method
//
//	Serve(env node.Env, request load.Request, reply load.Reply)
//
// and a workload with its own sockets calls [Handle].
package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lossybench/lossybench/internal/load"
	"github.com/lossybench/lossybench/internal/load/model"
	"github.com/lossybench/lossybench/internal/node"
)

type (
	// A Request has a Type, such as "read", "write" or "cas", and that type's fields, such as
	// Key and Value. No two requests of a trial have the same MsgID. It can be encoded as JSON.
	Request = model.Request
	// A Value is a key, a value or a result, as JSON text.
	Value = model.JSON
)

// A Reply answers one request, in the call that brought it or in any later call to the same protocol.
// The result is empty if the request has none. An error other than the three of this package says
// that the request may or may not take effect.
type Reply func(result Value, err error)

// These errors promise that a request has had no effect, and never will.
var (
	// ErrNotFound says that the key has no value.
	ErrNotFound = errors.New("the key does not exist")
	// ErrMismatch says that the key's value is not the one that a cas expects.
	ErrMismatch = errors.New("the key has another value")
	// ErrRefused says that the node cannot serve the request now, for example because it knows no leader.
	ErrRefused = errors.New("the request was refused")
)

// codes holds Maelstrom's code for each of those errors.
var codes = map[error]int{ErrNotFound: model.CodeKeyDoesNotExist, ErrMismatch: model.CodePreconditionFailed, ErrRefused: codeUnavailable}

const codeUnavailable, codeCrash = 11, 13

// Serve returns w with the clients, the parameters and the check of a model. If there is no
// such model, a run of the workload is refused.
//
// w.Check may be nil. Otherwise the load begins when that checker first waits for no node, and
// the trial also needs its verdict. A [node.LeaderChecker] so lets faults name the leader.
func Serve(modelName string, w node.Workload) node.Workload {
	m, err := load.FindModel(modelName)
	if err != nil {
		w.Plan = func(node.Setup) (node.Plan, error) { return node.Plan{}, err }
		w.Check = func(node.Trial) node.Checker { return nil }
		return w
	}
	s := system{model: m, own: w}
	w.Params, w.Metrics = slices.Concat(w.Params, load.Params(m)), slices.Concat(w.Metrics, load.Metrics())
	w.Plan, w.Check = s.plan, s.check
	if w.Run != nil {
		w.Run = s.run
	}
	if w.New != nil {
		w.New, w.Messages = s.newProtocol, slices.Concat(w.Messages, clientMessages)
	}
	return w
}

// A system is a workload as its author wrote it, with the model that it serves.
type system struct {
	model *model.Model
	own   node.Workload
}

// layout returns the author's plan, and the load that suits it.
func (s system) layout(setup node.Setup) (plan node.Plan, c load.Config, err error) {
	if s.own.Plan != nil {
		plan, err = s.own.Plan(setup)
	} else if s.own.New != nil {
		plan.Links = node.CompleteGraph(setup.Nodes)
	}
	if plan.Processes == 0 {
		plan.Processes = setup.Nodes
	}
	first := 1
	if plan.Spared > 0 {
		first += max(plan.Processes-plan.Spared, 0)
	}
	c = load.ConfigOf(s.model, setup, load.Span(first, plan.Processes))
	if s.own.New != nil {
		c.Site = node.ID(plan.Processes + 1)
	}
	return plan, c, err
}

func (s system) plan(setup node.Setup) (node.Plan, error) {
	plan, c, err := s.layout(setup)
	if err != nil {
		return plan, err
	}
	if len(s.own.Messages)+len(clientMessages) > kinds {
		return plan, fmt.Errorf("a workload that serves a model can have at most %d types of message", kinds-len(clientMessages))
	}
	return c.Extend(plan)
}

func (s system) check(trial node.Trial) node.Checker {
	plan, c, _ := s.layout(trial.Setup()) // The trial would not run after an error.
	if s.own.Check == nil {
		return load.NewChecker(c, trial, nil)
	}
	plan.Initiators = slices.DeleteFunc(slices.Clone(trial.Plan().Initiators), func(id node.ID) bool { return id == c.Site })
	return load.NewChecker(c, trial, s.own.Check(withoutClients{trial, plan}))
}

// withoutClients is a trial as the author planned it.
type withoutClients struct {
	node.Trial
	plan node.Plan
}

func (t withoutClients) Plan() node.Plan { return t.plan }

// body makes the answer that a Maelstrom node would print. Its error follows the node's name.
func (s system) body(request Request, result Value, failure error) (json.RawMessage, error) {
	if failure != nil {
		return errorBody(failure), nil
	}
	field := s.model.Results[request.Type]
	switch {
	case field == "":
		return fmt.Appendf(nil, `{"type":"%s_ok"}`, request.Type), nil
	case !json.Valid([]byte(result)):
		return nil, fmt.Errorf("answered %s with the result %s, which is not JSON", model.Encode(request), model.Excerpt([]byte(result)))
	}
	return fmt.Appendf(nil, `{"type":"%s_ok",%q:%s}`, request.Type, field, result), nil
}

func errorBody(failure error) json.RawMessage {
	for known, code := range codes {
		if errors.Is(failure, known) {
			return fmt.Appendf(nil, `{"type":"error","code":%d}`, code)
		}
	}
	return fmt.Appendf(nil, `{"type":"error","code":%d,"text":%s}`, codeCrash, model.Encode(failure.Error()))
}

// complaint ends the trial when it is observed as [load.TopicFailed].
func complaint(id node.ID, err error) []byte { return fmt.Appendf(nil, "node %d %v", id, err) }
