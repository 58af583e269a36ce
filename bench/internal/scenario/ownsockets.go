package scenario

import (
	"maps"
	"slices"

	"github.com/lossybench/lossybench/internal/engine/role"
)

// socketOptions is the transport whose parameters also apply to a workload's own sockets.
const socketOptions = "tcp"

// sendsMessages says that lossybench carries the workload's messages.
func (c Cell) sendsMessages() bool { return role.RuntimeOf(c.Workload).UsesTransport() }

func (c Cell) usesTransport() bool {
	takes := c.Workload.TakesTransport
	return c.sendsMessages() || takes != nil && takes(c.params)
}

// opensSockets says that some node opens its own sockets.
func (c Cell) opensSockets() bool { return !c.sendsMessages() || c.RunsPrograms() }

// carriers picks the backends and transports of a group.
func (c Cell) carriers(withTransport, ownSockets []Cell) (carriers []Cell) {
	if !c.usesTransport() {
		return ownSockets
	}
	for _, carrier := range withTransport {
		if !c.opensSockets() || carrier.Transport.TCPCongestion != "" {
			carriers = append(carriers, carrier)
			continue
		}
		// Sockets need TCP's parameters, even beside a transport that does not.
		for _, tcp := range ownSockets {
			if tcp.Backend == carrier.Backend {
				carriers = append(carriers, carrier.withTCPOf(tcp))
			}
		}
	}
	return carriers
}

func (c Cell) withTCPOf(other Cell) Cell {
	own := c.Transport
	c.Transport = other.Transport
	c.Transport.Name, c.Transport.QUICStreams = own.Name, own.QUICStreams
	params := maps.Clone(other.transportParams)
	maps.Copy(params, c.transportParams)
	c.transportParams = params
	chosen := slices.DeleteFunc(slices.Clone(other.Varying), func(s Setting) bool { return other.transportParams[s.Key] == "" })
	c.Varying = slices.Concat(c.Varying, chosen)
	return c
}

// ownSocketCarriers is expandCarriers for those of groups that have their own sockets.
func (r *resolver) ownSocketCarriers(groups []Cell) (carriers []Cell, err error) {
	warnUnless := func(acts func(Cell) bool, key string) {
		if r.given(key) && !slices.ContainsFunc(groups, acts) {
			r.warnf("%s has no effect on %s, which opens its own sockets", key, groups[0].Workload.Name)
		}
	}
	warnUnless(Cell.usesTransport, "transport")
	warnUnless(Cell.sendsMessages, messageCostKey)
	backends, err := r.backends()
	for _, b := range backends {
		some, err := r.carriersOn(b, noTransport, socketOptions)
		if err != nil {
			return nil, err
		}
		carriers = append(carriers, some...)
	}
	return carriers, err
}
