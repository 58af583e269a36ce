package supervisor

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// longestDeath bounds the wait for a process that is stuck in the kernel.
const longestDeath = 10 * time.Second

// Signal stops, continues or kills a node that leads its process group, with all its
// descendants. It returns those.
func Signal(node int, signal syscall.Signal) (descendants []int) {
	// The node stops first, so that it sees nothing of what happens to its children.
	// It dies last, since they can only be found through it.
	if signal != syscall.SIGCONT {
		_ = syscall.Kill(-node, syscall.SIGSTOP)
	}
	descendants = signalDescendants(node, signal)
	_ = syscall.Kill(-node, signal)
	return descendants
}

// Terminate sends SIGTERM to a node's descendants. It lists them first, so that
// it spares the commands which they then start to clean up.
func Terminate(node int) {
	var pids []int
	eachDescendant(node, func(pid int, _ []string) { pids = append(pids, pid) })
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGTERM) // It may have just ended.
	}
}

// signalDescendants searches again until it finds none that is new, since one
// may have started another before the signal came.
func signalDescendants(root int, signal syscall.Signal) []int {
	signalled := map[int]bool{}
	for before := -1; len(signalled) > before; {
		before = len(signalled)
		eachDescendant(root, func(pid int, _ []string) {
			if !signalled[pid] {
				signalled[pid] = true
				_ = syscall.Kill(pid, signal)
			}
		})
		if signal == syscall.SIGCONT {
			break
		}
	}
	return slices.Collect(maps.Keys(signalled))
}

// AwaitDeaths returns once some killed processes hold no file, port or lock.
func AwaitDeaths(pids []int) {
	deadline := time.Now().Add(longestDeath)
	for _, pid := range pids {
		for !isDead(pid) && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
	}
}

func isDead(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err != nil || bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
}

// eachDescendant visits the processes below one, with the folders of their threads in
// /proc. It says whether the system lists a process's children, which macOS does not.
func eachDescendant(root int, visit func(pid int, threads []string)) (listed bool) {
	for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
		folder := fmt.Sprintf("/proc/%d/task/", queue[0])
		entries, _ := os.ReadDir(folder)
		var threads []string
		for _, entry := range entries {
			threads = append(threads, folder+entry.Name())
			children, err := os.ReadFile(folder + entry.Name() + "/children")
			listed = listed || err == nil
			for child := range strings.FieldsSeq(string(children)) {
				pid, _ := strconv.Atoi(child)
				queue = append(queue, pid)
			}
		}
		if queue[0] != root {
			visit(queue[0], threads)
		}
	}
	return listed
}
