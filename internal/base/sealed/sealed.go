// Package sealed keeps users from implementing interfaces that must be able to grow.
package sealed

// Interface is embedded in an interface to seal it.
type Interface interface{ sealed() }

// Seal is embedded in each implementation of a sealed interface.
type Seal struct{}

func (Seal) sealed() {}
