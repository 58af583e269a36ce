package supervisor

import (
	"os"
	"syscall"
	"time"
)

// On macOS, a node's descendants are its process group, and their CPU time is unknown.

const waitForAnyChild = 0

// OutliveParent has nothing to do, since no node dies with its parent here.
func OutliveParent(*syscall.SysProcAttr) {}

func adoptOrphans() error                     { return nil }
func setChildAttributes(*syscall.SysProcAttr) {}
func killGroupOnHangUp(*os.File, int) error   { return nil }
func processCPUTime(int) time.Duration        { return 0 }

// KillOwnGroup ends this process with its descendants, which [Supervisor.KillAll] cannot find here.
func KillOwnGroup() { _ = syscall.Kill(0, syscall.SIGKILL) }
