package byhand

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/client"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/durable"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status --gossip HOST:PORT",
		Short: "Show the stores, the durable topics and the subscribers' names",
		Long: `Show which store leads, how far each store has come, the positions of each durable
topic, and how many lines each name has yet to read. The exit status is 1 if no
store leads.`,
		Example: `  lossybench ftps status --gossip 127.0.0.1:7400`,
		Args:    cobra.NoArgs,
	}
	return withGossip(cmd, func([]string) (role, error) { return showStatus, nil })
}

// showStatus prints the stores, their topics and their subscribers' names. It fails if no
// store leads, or if the stores keep more than one log.
func showStatus(ctx context.Context, p process) error {
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	a := &audit{gossip: p.gossip, finish: finish, accounts: map[node.ID]*durable.Account{}}
	if err := p.node.Run(ctx, a); err != nil {
		return err
	}
	if !a.reached {
		return fmt.Errorf("%w at %s", client.ErrNoGossip, eventloop.AddressOf(p.gossip))
	}
	return a.print(p.out)
}

// An audit asks every store for its account, until all of a log's stores have answered
// and one leads, or until the timeout.
type audit struct {
	gossip   node.ID
	finish   func()
	port     *wire.Port
	reached  bool
	accounts map[node.ID]*durable.Account
}

func (a *audit) Start(env node.Env) { a.port = wire.Open(env, deployed.Timing) }

func (a *audit) Timer(node.Env, node.TimerID) {
	a.port.Tick()
	if a.port.Ticks > a.port.TimeoutTicks || a.complete() {
		a.finish()
	}
	a.port.Repeat(a.gossip, wire.Locate, wire.Stores, &gossip.Locate{Group: wire.Stores})
}

func (a *audit) Receive(_ node.Env, from node.ID, m node.Message) {
	var hints gossip.Hints
	var account durable.Account
	switch {
	case m.Kind == wire.Hints && a.port.Decode(m.Data, &hints):
		a.reached = true
		for _, store := range hints.Nodes {
			a.port.Repeat(store, wire.Audit, wire.Stores, &durable.Audit{})
		}
	case m.Kind == wire.Account && a.port.Decode(m.Data, &account):
		a.accounts[from] = &account
	}
}

func (a *audit) complete() bool {
	leader := a.leader()
	return leader != nil && len(a.missing(leader)) == 0
}

// leader is that of the highest term, or nil.
func (a *audit) leader() (best *durable.Account) {
	for _, account := range a.accounts {
		if account.State == durable.Leading && (best == nil || account.Term > best.Term) {
			best = account
		}
	}
	return best
}

// missing lists the seats of one store's log whose holders have not answered.
func (a *audit) missing(of *durable.Account) (seats []int) {
	held := map[int]bool{}
	for _, account := range a.accounts {
		if account.Log == of.Log && account.State != durable.Joining {
			held[account.Seat] = true
		}
	}
	for seat := 1; seat <= of.Stores; seat++ {
		if !held[seat] {
			seats = append(seats, seat)
		}
	}
	return seats
}

func (a *audit) print(out io.Writer) error {
	logs := map[durable.LogID]*durable.Account{}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, address := range slices.Sorted(maps.Keys(a.accounts)) {
		account := a.accounts[address]
		if account.Log == 0 {
			fmt.Fprintf(table, "the store at %s waits for the others\n", eventloop.AddressOf(address))
		} else if known := logs[account.Log]; known == nil || account.Held > known.Held {
			logs[account.Log] = account
		}
	}
	for _, log := range slices.Sorted(maps.Keys(logs)) {
		a.printStores(table, logs[log])
	}
	leader := a.leader()
	var failure error
	switch {
	case len(a.accounts) == 0:
		failure = errors.New("no store answers")
	case len(logs) > 1:
		failure = fmt.Errorf("the stores keep %d different logs: stop those that do not belong here", len(logs))
	case leader == nil:
		failure = errors.New("no store leads")
	default:
		fmt.Fprintln(table)
		printTopics(table, leader.Topics)
	}
	return cmp.Or(table.Flush(), failure)
}

// printStores prints the stores of the log of which one is the furthest.
func (a *audit) printStores(table io.Writer, furthest *durable.Account) {
	states := [...]string{durable.Joining: "joining", durable.Electing: "electing", durable.Following: "follower", durable.Leading: "leader", durable.Stalled: "disk hangs"}
	var rows []string
	for address, s := range a.accounts {
		if s.Log == furthest.Log {
			rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%d\t%d\t%d\t%d\n", s.Seat, states[s.State], eventloop.AddressOf(address), s.Term, s.Held, furthest.Held-s.Held, s.Retain))
		}
	}
	for _, seat := range a.missing(furthest) {
		rows = append(rows, fmt.Sprintf("%d\tno answer\t-\t-\t-\t-\t-\n", seat))
	}
	slices.Sort(rows)
	fmt.Fprintf(table, "log %s\nstore\tstate\taddress\tterm\tentries\tbehind\tretain\n", furthest.Log)
	for _, row := range rows {
		fmt.Fprint(table, row)
	}
}

func printTopics(table io.Writer, topics []durable.TopicAccount) {
	fmt.Fprintln(table, "topic\toldest\tnext")
	for _, t := range topics {
		fmt.Fprintf(table, "%q\t%d\t%d\n", t.Topic, t.Oldest, t.Next)
	}
	fmt.Fprintln(table, "\nname\ttopic\tnext\tlag\texpired")
	for _, t := range topics {
		for _, n := range t.Names {
			fmt.Fprintf(table, "%q\t%q\t%d\t%d\t%d\n", n.Name, t.Topic, n.Next, t.Next-n.Next, max(t.Oldest-n.Next, 0))
		}
	}
}
