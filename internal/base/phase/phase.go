// Package phase names the parts of a trial whose clients must be told what to do next.
package phase

// A Phase is a part of such a trial. They come in this order.
type Phase int

// The phases. Each but SetUp also lasts until no fault is still to come.
const (
	// SetUp lasts until the nodes can serve.
	SetUp Phase = iota
	// Load lasts until the last operation has started.
	Load
	// Heal begins when the trial loop ends every partition, cut, link fault and pause.
	Heal
	// Settle gives the nodes time to agree.
	Settle
	// FinalReads asks each node what it holds.
	FinalReads
	// Stop lasts until the checker waits for nobody.
	Stop
)

// A Conductor gives a workload's clients their orders. The trial loop looks for
// one in the value that the workload's Check returns.
type Conductor interface {
	// Over says that the current phase has done its work. It is asked after observations and faults.
	Over(Phase) bool
	// Enter begins the phase that follows.
	Enter(Phase)
}
