// Package transportparam names the parameters of the transports. Results store
// them beside a workload's, and reports lie below the package that declares them.
package transportparam

import "slices"

const initialWindow = "tcp-initial-window"

// StoredOnlyIfSet says that a cell does not store this parameter's default. Results that
// are older than the parameter then have the same cells, and can be resumed and compared.
func StoredOnlyIfSet(name string) bool { return name == initialWindow }

// Is says that a transport has a parameter of this name.
func Is(name string) bool {
	return slices.Contains([]string{"tcp-congestion", "tcp-rto-min", initialWindow, "quic-streams"}, name)
}
