package supervisor

import (
	"fmt"
	"os"
	"time"
)

// CPUTimes are a node's totals, over all its threads.
type CPUTimes struct {
	// Waited is the time that they were ready to run and had no core.
	Ran, Waited time.Duration
}

// monitorThread is the first that Go starts. It mostly waits behind its own
// process, and no message waits for it.
const monitorThread = 1

// OwnTimes reads those of a Go process alone. It returns nil if the system keeps no scheduler statistics.
func OwnTimes(pid int) *CPUTimes {
	folder := fmt.Sprintf("/proc/%d/task/", pid)
	listing, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer listing.Close()
	threads, _ := listing.Readdirnames(0) // Unsorted, and so oldest first.
	var total CPUTimes
	for i, thread := range threads {
		times := threadTimes(folder + thread)
		total.Ran += times.Ran
		if i != monitorThread {
			total.Waited += times.Waited
		}
	}
	if total.Ran == 0 {
		return nil
	}
	return &total
}

// A Meter adds up the CPU times of the processes below one. It remembers its
// last reading of each, so that the totals do not fall when one of them ends.
type Meter struct {
	ran    map[int]time.Duration
	waited map[string]time.Duration
	total  CPUTimes
}

// Read returns nil where the system does not say.
func (m *Meter) Read(root int) *CPUTimes {
	ran, waited := map[int]time.Duration{}, map[string]time.Duration{}
	listed := eachDescendant(root, func(pid int, threads []string) {
		// Unlike a sum over threads, this includes those that began and ended between two readings.
		ran[pid] = max(processCPUTime(pid), m.ran[pid])
		m.total.Ran += ran[pid] - m.ran[pid]
		for _, thread := range threads {
			waited[thread] = max(threadTimes(thread).Waited, m.waited[thread])
			m.total.Waited += waited[thread] - m.waited[thread]
		}
	})
	if !listed {
		return nil
	}
	m.ran, m.waited = ran, waited
	return new(m.total)
}

// threadTimes is zero for a thread that has gone.
func threadTimes(folder string) (times CPUTimes) {
	line, _ := os.ReadFile(folder + "/schedstat")
	_, _ = fmt.Sscan(string(line), &times.Ran, &times.Waited)
	return times
}
