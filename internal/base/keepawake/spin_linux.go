package keepawake

import (
	"cmp"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const supported = true

func spinOnEachCore() error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	for core, left := 0, allowed.Count(); left > 0; core++ {
		if !allowed.IsSet(core) {
			continue
		}
		left--
		placed := make(chan error)
		go func() {
			runtime.LockOSThread()
			var only unix.CPUSet
			only.Set(core)
			placed <- cmp.Or(unix.SchedSetaffinity(0, &only), unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0))
			spin()
		}()
		if err := <-placed; err != nil {
			return err
		}
	}
	return nil
}

// spin yields, since even the idle priority would get a sixth of a core from a node
// at nice 19. It has no point at which Go's scheduler could stop it.
func spin() {
	for {
		_, _, _ = syscall.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
}
