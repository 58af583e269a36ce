package launch

import (
	"syscall"
	"time"
)

// On macOS, a family is its process group, and its CPU time is unknown.

func outliveOrchestrator(*syscall.SysProcAttr) {}
func adoptDescendants() error                  { return nil }
func processCPUTime(int) time.Duration         { return 0 }
