package launch

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// lowerPriority keeps busy nodes from starving the fabric. Priority belongs to
// each thread, and a new one inherits it, so it repeats until it finds none new.
func lowerPriority() error {
	lowered := map[int]bool{}
	for {
		tasks, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		before := len(lowered)
		for _, task := range tasks {
			thread, err := strconv.Atoi(task.Name())
			if err != nil || lowered[thread] {
				continue
			}
			lowered[thread] = true
			err = unix.SchedSetAttr(thread, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: 19}, 0)
			if err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
		}
		if len(lowered) == before {
			return nil
		}
	}
}

// takeName makes top and pgrep show the program's name, and not "exe", which
// is what starting from /proc/self/exe leaves.
func takeName() { _ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0) }

// isolateNames gives a child its own host name and mounts.
func isolateNames(attr *unix.SysProcAttr) { attr.Cloneflags |= unix.CLONE_NEWUTS | unix.CLONE_NEWNS }
