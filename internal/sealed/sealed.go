// Package sealed keeps users from implementing interfaces that must be able to grow.
package sealed

// Interface is embedded in an interface to seal it.
type Interface interface{ sealed() }

// Mark is embedded in each implementation of a sealed interface.
type Mark struct{}

func (Mark) sealed() {}
