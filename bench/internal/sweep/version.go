package sweep

import "runtime/debug"

const module = "github.com/lossybench/lossybench"

// release is set by the linker in packaged builds.
var release string

// Version is the version of lossybench in this binary, which may be a user's own.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Replace == nil && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
