package node

// Sealed is embedded in an interface that must be able to grow, so that users cannot implement it.
type Sealed interface{ sealed() }

// Seal is embedded in each implementation of such an interface.
type Seal struct{}

func (Seal) sealed() {}
