// Package selfexec starts this program again, as a child that dies with it.
package selfexec

import (
	"os/exec"
	"runtime"
	"sync"
)

// Start fills in the command's path. The command must have a SysProcAttr.
func Start(command *exec.Cmd) error {
	started := make(chan error)
	spawners() <- func() { started <- runSelf(command) }
	return <-started
}

// spawners are threads that never end, since a child gets its parent-death
// signal when the thread that forked it does.
var spawners = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	for range min(runtime.NumCPU(), 8) {
		go func() {
			runtime.LockOSThread()
			for job := range jobs {
				job()
			}
		}()
	}
	return jobs
})
