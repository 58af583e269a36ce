package launch

// readCPUTimes returns nil: macOS does not say how long a process waited.
func readCPUTimes(int) *CPUTimes { return nil }
