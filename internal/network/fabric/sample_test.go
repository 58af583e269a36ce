//go:build !race

package fabric

const lossSample = 100_000
