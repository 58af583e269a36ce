package launch

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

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

// A descendantMeter adds up the CPU times of the processes below one. It remembers
// its last reading of each, so that the totals do not fall when one of them ends.
type descendantMeter struct {
	ran    map[int]time.Duration
	waited map[string]time.Duration
	total  CPUTimes
}

// read returns nil where the system does not say.
func (m *descendantMeter) read(root int) *CPUTimes {
	ran, waited := map[int]time.Duration{}, map[string]time.Duration{}
	listed := eachDescendant(root, func(pid int, threads []string) {
		// Unlike a sum over threads, this includes those that began and ended between two readings.
		ran[pid] = max(processCPUTime(pid), m.ran[pid])
		m.total.Ran += ran[pid] - m.ran[pid]
		for _, thread := range threads {
			times, _ := readSchedulerTimes(thread)
			waited[thread] = max(times.Waited, m.waited[thread])
			m.total.Waited += waited[thread] - m.waited[thread]
		}
	})
	if !listed {
		return nil
	}
	m.ran, m.waited = ran, waited
	return new(m.total)
}

func readSchedulerTimes(threadFolder string) (times CPUTimes, err error) {
	line, _ := os.ReadFile(threadFolder + "/schedstat")
	_, err = fmt.Sscan(string(line), &times.Ran, &times.Waited)
	return times, err
}
