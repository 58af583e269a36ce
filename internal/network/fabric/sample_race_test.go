//go:build race

package fabric

// The race detector makes each packet some ten times dearer.
const lossSample = 10_000
