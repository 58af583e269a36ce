// Package transportparam names the parameters of the transports. Results store
// them beside a workload's, and reports lie below the package that declares them.
package transportparam

import "slices"

// Is says that a transport has a parameter of this name.
func Is(name string) bool {
	return slices.Contains([]string{"tcp-congestion", "tcp-rto-min", "quic-streams"}, name)
}
