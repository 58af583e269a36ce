package node

// A Phase is a part of a trial whose clients must be told what to do next. They come in this order.
type Phase int

// The phases. Each but PhaseSetUp also lasts until no fault is still to come.
const (
	// PhaseSetUp lasts until the nodes can serve.
	PhaseSetUp Phase = iota
	// PhaseLoad lasts until the last operation has started.
	PhaseLoad
	// PhaseHeal begins when the trial loop ends every partition, cut, link fault and pause.
	PhaseHeal
	// PhaseSettle gives the nodes time to agree.
	PhaseSettle
	// PhaseFinalReads asks each node what it holds.
	PhaseFinalReads
	// PhaseStop lasts until the checker waits for nobody.
	PhaseStop
)

// A Conductor gives a workload's clients their orders. The trial loop looks for
// one in the value that the workload's Check returns.
type Conductor interface {
	// Over says that the current phase has done its work. It is asked after observations and faults.
	Over(Phase) bool
	// Enter begins the phase that follows.
	Enter(Phase)
}
