package trial

// LimitHeapGrowth lets a test reach the limit on a checker's memory.
func (c *Console) LimitHeapGrowth(bytes uint64) { c.heapGrowth = bytes }
