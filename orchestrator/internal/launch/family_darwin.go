package launch

import "syscall"

// On macOS, a family is its process group, and its CPU time is unknown.

func outliveOrchestrator(*syscall.SysProcAttr) {}
func adoptDescendants() error                  { return nil }
func signalDescendants(int, syscall.Signal)    {}

type descendantMeter struct{}

func (descendantMeter) read(int) CPUTimes { return CPUTimes{} }
