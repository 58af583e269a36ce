package reports

// upgradeEcho finds a cell of the built-in echo from before it had op-rate, and names its loop.
func (c Cell) upgradeEcho() (found bool) {
	if c.Workload != "echo" || c.Params["rounds"] == "" || c.Params["streams"] == "" || c.Params["op-rate"] != "" {
		return false
	}
	c.Params["op-rate"] = "max"
	return true
}

// upgrade gives a stored trial's figures the meaning that they have today.
func (t *Trial) upgrade() {
	if !t.upgradeEcho() || t.Load == nil {
		return
	}
	// Its throughput was that of one node.
	askers := float64(t.Nodes - 1)
	t.Throughput, t.ByteThroughput = askers*t.Throughput, askers*t.ByteThroughput
	t.TotalThroughput, t.ClosedLoop = t.Throughput, true
}
