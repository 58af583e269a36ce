// Package cpuprofile writes this process's CPU profile to a file.
package cpuprofile

import (
	"errors"
	"os"
	"runtime/pprof"
)

// Start profiles until stop is called.
func Start(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}, nil
}
