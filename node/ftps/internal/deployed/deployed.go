// Package deployed is what the processes of FTPS share when they run outside a
// trial: fixed timeouts, and a log for people.
package deployed

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/stack"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Timing is fixed, since processes that are started one by one could not be made to agree on it.
var Timing = wire.Timing{Heartbeat: 100 * time.Millisecond, Timeout: 2 * time.Second, MinRate: 256_000}

// TimingWith leaves out pacing if the gossip service is on loopback. All processes
// then share a machine, and no link is slow.
func TimingWith(gossip node.ID) wire.Timing {
	timing := Timing
	if eventloop.AddressOf(gossip).Addr().IsLoopback() {
		timing.MinRate = 0
	}
	return timing
}

// A Journal writes what happens to a member.
type Journal struct{ Log io.Writer }

// Printf writes a line, if there is a log.
func (j Journal) Printf(format string, args ...any) {
	if j.Log != nil {
		fmt.Fprintf(j.Log, format+"\n", args...)
	}
}

// Install writes a view.
func (j Journal) Install(g wire.Group, view wire.View) {
	addresses := make([]string, len(view.Members))
	for rank, m := range view.Members {
		addresses[rank] = Address(m).String()
	}
	j.Printf("view %d of %s: %s", view.ID.Counter, GroupName(g), strings.Join(addresses, " "))
}

// Notify writes an eviction.
func (j Journal) Notify(g wire.Group, event wire.Event) {
	if event == wire.Evicted {
		j.Printf("evicted from %s: the others went on without this process", GroupName(g))
	}
}

// Address is where a member listens.
func Address(m wire.Member) netip.AddrPort { return eventloop.AddressOf(m.Node) }

// GroupName is a group's name in a sentence.
func GroupName(g wire.Group) string {
	if g == wire.Servers {
		return "the servers"
	}
	if g.Number() == directory.DurableGroup {
		return "the durable group"
	}
	return fmt.Sprint("group ", g.Number())
}

// FindQoS returns a built-in QoS, or the one in a file.
func FindQoS(nameOrFile string) (stack.Stack, error) {
	s, unknown := stack.Named(nameOrFile)
	if unknown == nil {
		return s, nil
	}
	text, err := textfile.Read(nameOrFile, node.MaxParamFileBytes)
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
