package scenario

import (
	"slices"

	"github.com/lossybench/lossybench/transport"
)

// socketOptions is the transport whose parameters also apply to a workload's own sockets.
const socketOptions = "tcp"

// OwnSockets says that the workload opens its own sockets, so that the cell has no transport.
func (c Cell) OwnSockets() bool { return c.Workload.Run != nil || c.programs != nil }

// ownSocketCarriers is expandCarriers for those of groups that have their own sockets.
func (r *resolver) ownSocketCarriers(groups []Cell) (carriers []Cell, err error) {
	if !slices.ContainsFunc(groups, func(c Cell) bool { return !c.OwnSockets() }) {
		for _, key := range []string{"transport", messageCostKey} {
			if r.given(key) {
				r.warnf("%s has no effect on %s, which opens its own sockets", key, groups[0].Workload.Name)
			}
		}
	}
	backends, err := r.names("network", Backends())
	if err != nil {
		return nil, err
	}
	choices, err := r.choices(transportOwner(socketOptions))
	if err != nil {
		return nil, err
	}
	for _, backend := range backends {
		for _, chosen := range choices {
			params, err := r.withDefaults(transportOwner(socketOptions), chosen.Params)
			if err != nil {
				return nil, err
			}
			settings, err := transport.Configure(socketOptions, params.Values)
			if err != nil {
				return nil, err
			}
			settings.Name = noTransport
			carriers = append(carriers, Cell{
				Backend: backend, Transport: settings, transportParams: params.Values,
				Varying: append([]Setting{{"network", backend}, {"transport", noTransport}}, chosen.settings...),
			})
		}
	}
	return carriers, nil
}
