// Package transportparam has moved to internal/transport and internal/reports. Use those packages in new code.
package transportparam

import "github.com/lossybench/lossybench/internal/reports"

// InUse is [reports.TransportSettings].
type InUse = reports.TransportSettings
