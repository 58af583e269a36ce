package main

import (
	"context"
	"log"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"strconv"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/lossybench/lossybench/node"
)

// The data of each observation is the name of the peer, which is its id in decimal.
const (
	topicAdded     = "added"
	topicRemoved   = "removed"
	topicSuspected = "suspected"
)

func nameOf(id node.ID) string { return strconv.Itoa(int(id)) }

// runMember is one node.
func runMember(ctx context.Context, host node.Host) error {
	transport, err := listen(host)
	if err != nil {
		return err
	}
	params := host.Setup().Params
	probe := params.Duration(paramProbeInterval)
	config := memberlist.DefaultLANConfig()
	config.Name, config.Transport = nameOf(host.Self()), transport
	config.Events, config.Logger = reporter{host}, log.New(reporter{host}, "", 0)
	config.ProbeInterval, config.ProbeTimeout, config.GossipInterval = probe, probe/2, probe/5
	config.DisableTcpPings = params.String(paramProbeOverTCP) == "off"
	list, err := memberlist.Create(config)
	if err != nil {
		return err
	}
	// memberlist leaves it to its user to join at the start, and again after a partition.
	for ctx.Err() == nil {
		if strangers := strangers(host, list); len(strangers) > 0 {
			address := netip.AddrPortFrom(host.Addr(strangers[rand.IntN(len(strangers))]), port)
			_, _ = list.Join([]string{address.String()}) // The next round tries again.
		}
		time.Sleep(probe)
	}
	return list.Shutdown()
}

// strangers lists the nodes that are not members in this node's view.
func strangers(host node.Host, list *memberlist.Memberlist) (ids []node.ID) {
	known := make([]bool, host.Setup().Nodes+1)
	for _, member := range list.Members() {
		id, _ := strconv.Atoi(member.Name)
		known[id] = true
	}
	for id, member := range known[1:] {
		if !member {
			ids = append(ids, node.ID(id+1))
		}
	}
	return ids
}

// A reporter passes memberlist's events and its log to the checker.
type reporter struct{ host node.Host }

func (r reporter) NotifyJoin(n *memberlist.Node)  { r.host.Observe(topicAdded, []byte(n.Name)) }
func (r reporter) NotifyLeave(n *memberlist.Node) { r.host.Observe(topicRemoved, []byte(n.Name)) }
func (reporter) NotifyUpdate(*memberlist.Node)    {}

// memberlist has no event for a probe that failed, only this line in its log.
var failedProbe = regexp.MustCompile(`Suspect (\d+) has failed`)

func (r reporter) Write(line []byte) (int, error) {
	if match := failedProbe.FindSubmatch(line); match != nil {
		r.host.Observe(topicSuspected, match[1])
	}
	return len(line), nil
}
