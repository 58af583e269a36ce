package server

import (
	"fmt"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/testnet"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A fakeStore gives the same account to every audit, and keeps the last.
type fakeStore struct {
	inbox
	account durable.Account
	audit   durable.Audit
}

func (s *fakeStore) Start(env node.Env) {
	advert := gossip.Advert{Group: wire.Stores, Lifetime: time.Minute, Members: []node.ID{env.Self()}}
	env.Send(gossipID, node.Message{Kind: wire.Advert, Data: new(wire.Coder).Encode(nil, &advert)})
}

func (s *fakeStore) Receive(env node.Env, from node.ID, m node.Message) {
	if m.Kind == wire.Audit && new(wire.Coder).Decode(m.Data, &s.audit) {
		env.Send(from, node.Message{Kind: wire.Account, Data: new(wire.Coder).Encode(nil, &s.account)})
	}
}

func TestServersDecideNothingAboutATopicUntilOneLogHasListedItsOwn(t *testing.T) {
	c := newCluster(t, Config{Servers: 3, AsksStores: true}, 3)
	store, stray := &fakeStore{account: durable.Account{Log: 7, State: durable.Electing}}, new(fakeStore)
	c.Start(50, store)
	c.Start(51, stray)
	c.Run(testnet.Timing.Timeout)
	c.announce(1, "0", directory.Unsure)

	waiting := c.send(1, directory.Request{Intent: directory.Await, Topic: "new"})
	c.await(waiting, directory.Unsure)
	c.send(1, directory.Request{Intent: directory.Announce, Topic: "new", Stack: stack.Durable()})
	c.await(waiting, directory.Awaited)

	stray.account = durable.Account{Log: 9, State: durable.Leading}
	c.Run(testnet.Timing.Timeout)
	store.account.State = durable.Leading
	for i := range 2 * maxLearned {
		store.account.Topics = append(store.account.Topics, durable.TopicAccount{Topic: fmt.Sprint(i)})
	}
	c.Run(2 * testnet.Timing.Timeout)
	c.lookUp(1, "0", directory.Unsure)

	stray.account = durable.Account{}
	c.Run(testnet.Timing.Timeout)
	c.Kill(1)
	c.awaitView(2, 3)
	stray.account = durable.Account{Log: 9, State: durable.Leading, Topics: []durable.TopicAccount{{Topic: "stray"}}}
	c.Run(testnet.Timing.Timeout)
	if got := c.await(c.send(2, announcement(fmt.Sprint(2*maxLearned-1))), directory.OtherQoS).Log; got != 7 || stray.audit.Log != 7 {
		t.Errorf("clients are told to use the log %d, and stores to keep %d", got, stray.audit.Log)
	}
	c.lookUp(2, "stray", directory.Unknown)
}
