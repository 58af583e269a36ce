package ftps

import (
	"fmt"
	"strconv"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/engine/stall"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/load"
	"github.com/lossybench/lossybench/node/ftps/internal/server"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/store"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

const (
	maxTopics   = 1000
	maxRate     = 1e8
	maxDuration = 24 * time.Hour
)

func params() []node.Param {
	return []node.Param{
		{Name: "publishers", Help: "clients that publish; the others subscribe, and if all publish then all also subscribe", Default: "1", Parse: node.IntBetween(1, wire.MaxMembers)},
		{Name: "servers", Help: "replicas of the list of topics", Default: "3", Parse: node.IntBetween(1, server.MaxServers)},
		{Name: "topics", Help: "topics that each publisher announces", Default: "1", Parse: node.IntBetween(1, maxTopics)},
		{Name: "subscriptions", Help: "topics that each subscriber takes, or all", Default: "all", Parse: node.WordOr("all", node.IntBetween(1, maxTopics))},
		{
			Name: "popularity", Help: "how publications are distributed over several topics: uniform or zipf", Default: "uniform",
			Parse: node.OneOf("uniform", "zipf"), Applies: func(p node.Params) bool { return p.Int("topics") > 1 },
		},
		{Name: "groups", Help: "maximum number of groups that the servers create", Default: "8", Parse: node.IntBetween(directory.MinGroups, directory.MaxGroups)},
		{Name: "qos", Help: "sv (view synchrony), sv+ot (with total order), sv+causal (with causal order), durable (stored), or an XML file of layers", Default: "sv", Parse: parseQoS, File: true},
		{Name: "size", Help: "bytes in a payload, up to 1MiB", Default: "128", Parse: parseSize},
		{Name: "publish-rate", Help: "messages per second from each publisher, or max for as fast as possible", Default: "1000", Parse: node.WordOr("max", node.FloatBetween(0.01, maxRate))},
		{Name: "lookups", Help: "who answers subscribers: coordinator, or any server", Default: "coordinator", Parse: node.OneOf("coordinator", "any")},
		{Name: "churn", Help: "clients that keep leaving topics and coming back", Default: "0", Parse: node.IntBetween(0, wire.MaxMembers)},
		{Name: "stores", Help: "replicas of the log, for qos=durable", Default: "3", Parse: node.IntBetween(1, durable.MaxStores), Applies: isDurable},
		{Name: "retain", Help: "size of the log that a store keeps, for qos=durable", Default: "64MiB", Parse: parseRetain, Applies: isDurable},
		{Name: "sync-time", Help: "time that a store's modelled disk takes to sync, for qos=durable", Default: "1ms", Parse: node.DurationAtLeast(0), Applies: isDurable},
		{
			Name: "resume", Help: "where a restarted subscriber continues, for qos=durable: name, position or start", Default: "name",
			Parse: node.OneOf(string(load.FromName), string(load.FromPosition), string(load.FromStart)), Applies: isDurable,
		},
		{
			Name: "heartbeat", Help: "time between a quiet member's heartbeats", Default: "100ms, or 10ms per client if that is longer",
			Parse: node.DurationAtLeast(time.Millisecond), Derive: func(s node.Sweep) string { return defaultHeartbeat(s).String() },
		},
		{
			Name: "suspect-after", Help: "silence after which a member is suspected", Default: "from heartbeat and delay, and without faults from loss",
			Parse: node.DurationAtLeast(time.Millisecond), Derive: func(s node.Sweep) string { return defaultSuspectAfter(s).String() },
		},
		{
			Name: "duration", Help: "length of the load", Default: "2s, or until the group has recovered from the last fault",
			Parse: node.DurationAtLeast(10 * time.Millisecond), Derive: func(s node.Sweep) string { return defaultDuration(s).String() },
		},
	}
}

// defaultHeartbeat grows with the group, whose members all hear from each other.
// It fits four times into a suspect-after that the user set.
func defaultHeartbeat(cell node.Sweep) time.Duration {
	heartbeat := max(100*time.Millisecond, time.Duration(cell.MaxNodes)*10*time.Millisecond)
	suspectAfter := cell.Params.Duration("suspect-after")
	if suspectAfter > 0 {
		return max(min(heartbeat, suspectAfter/4), time.Millisecond)
	}
	return heartbeat
}

func defaultSuspectAfter(cell node.Sweep) time.Duration {
	silence := 10*cell.Params.Duration("heartbeat") + 8*cell.MaxDelay + stall.Longest(cell)
	return max(silence.Round(10*time.Millisecond), 4*cell.Params.Duration("sync-time"))
}

// defaultDuration leaves time to notice the last fault, to recover, and to publish again.
func defaultDuration(cell node.Sweep) time.Duration {
	const usual = 2 * time.Second
	if !cell.Faults {
		return usual
	}
	recovered := cell.FaultsEnd + 2*cell.Params.Duration("suspect-after") + 2*period(cell.Params.Float("publish-rate"))
	return max(usual, recovered.Round(10*time.Millisecond))
}

// period is the time between one publisher's messages, and 0 at the rate max.
func period(rate float64) time.Duration {
	if rate == 0 {
		return 0
	}
	return time.Duration(float64(time.Second) / rate)
}

func parseQoS(value string) (string, error) {
	s, err := stack.Named(value)
	return s.Name, err
}

func qosOf(p node.Params) (stack.Stack, error) {
	if text, ok := p.File("qos"); ok {
		return stack.Parse(text)
	}
	return stack.Named(p.String("qos"))
}

func isDurable(p node.Params) bool {
	qos, _ := qosOf(p) // The plan reports a bad stack.
	return qos.IsDurable()
}

func parseRetain(value string) (string, error) {
	size, err := store.ParseRetain(value)
	return strconv.Itoa(size), err
}

func parseSize(value string) (string, error) {
	size, err := units.ParseBytes(value)
	if err == nil && size > wire.MaxPayload {
		err = fmt.Errorf("%q: %w", value, client.ErrTooLarge)
	}
	return strconv.Itoa(size), err
}

func configure(setup node.Setup) (c load.Config, err error) {
	p := setup.Params
	c = load.Config{
		Clients: setup.Nodes, Publishers: p.Int("publishers"), Servers: p.Int("servers"), Visitors: p.Int("churn"),
		Topics: p.Int("topics"), Subscriptions: p.Int("subscriptions"), Groups: p.Int("groups"),
		Zipf: p.String("popularity") == "zipf", AnyLookups: p.String("lookups") == "any",
		Size: p.Int("size"), Rate: p.Float("publish-rate"), Duration: p.Duration("duration"),
		Timing: wire.Timing{Heartbeat: p.Duration("heartbeat"), Timeout: p.Duration("suspect-after"), MinRate: setup.MinRate},
	}
	if c.Subscriptions == 0 {
		c.Subscriptions = c.Topics
	}
	if c.QoS, err = qosOf(p); c.QoS.IsDurable() {
		c.Durability = load.Durability{
			Stores: p.Int("stores"), Retain: p.Int("retain"), SyncTime: p.Duration("sync-time"),
			Resume: load.Resume(p.String("resume")), Restarts: setup.Faults,
		}
	}
	switch {
	case err != nil:
		return c, fmt.Errorf("qos=%s: %w", p.String("qos"), err)
	case c.Clients < 2 || c.Clients > wire.MaxMembers:
		return c, fmt.Errorf("ftps takes 2 to %d clients, not %d", wire.MaxMembers, c.Clients)
	case c.Publishers > c.Clients:
		return c, fmt.Errorf("publishers=%d is more than the %d clients", c.Publishers, c.Clients)
	case c.Visitors >= c.Clients || c.Visitors > 0 && !c.IsSubscriber(node.ID(c.Clients-c.Visitors)):
		return c, fmt.Errorf("churn=%d leaves no subscriber that stays, to be measured", c.Visitors)
	case c.Subscriptions > c.Topics:
		return c, fmt.Errorf("subscriptions=%d is more than topics=%d", c.Subscriptions, c.Topics)
	case c.Resume == load.FromName && c.Clients*c.Subscriptions > store.MaxNames:
		return c, fmt.Errorf("the stores keep %d names' positions, fewer than %d clients with %d subscriptions each may need: set resume=position", store.MaxNames, c.Clients, c.Subscriptions)
	case 4*c.SyncTime > c.Timing.Timeout:
		return c, fmt.Errorf("suspect-after=%s leaves the stores no time to elect a leader: it must be at least four times sync-time=%s", c.Timing.Timeout, c.SyncTime)
	case c.Duration > maxDuration:
		return c, fmt.Errorf("duration=%s is more than %s", c.Duration, maxDuration)
	}
	return c, c.Timing.Check()
}
