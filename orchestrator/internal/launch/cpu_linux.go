package launch

import (
	"fmt"
	"os"
)

// monitorThread is the first that Go starts. It mostly waits behind its own
// process, and no message waits for it.
const monitorThread = 1

// readCPUTimes returns nil if the kernel keeps no scheduler statistics.
func readCPUTimes(pid int) *CPUTimes {
	folder := fmt.Sprintf("/proc/%d/task/", pid)
	listing, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer listing.Close()
	threads, _ := listing.Readdirnames(0) // Unsorted, and so oldest first.
	var total CPUTimes
	for i, thread := range threads {
		if times, err := readSchedulerTimes(folder + thread); err == nil {
			total.Ran += times.Ran
			if i != monitorThread {
				total.Waited += times.Waited
			}
		}
	}
	if total.Ran == 0 {
		return nil
	}
	return &total
}
