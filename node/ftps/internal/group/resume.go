package group

// ResumeAfter has a process whose state outlives it make only views with higher
// counters than one that it installed before.
func (h *Hub) ResumeAfter(counter int) { h.counter = max(h.counter, counter) }
