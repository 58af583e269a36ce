package stack

// Durable returns the QoS whose publications go through the stores. Its clients join
// no view, so it has no layers and no file describes it.
func Durable() Stack { return Stack{Name: "durable", Total: true, LoopBack: true} }

// IsDurable says that this is the QoS of [Durable].
func (s Stack) IsDurable() bool { return s == Durable() }
