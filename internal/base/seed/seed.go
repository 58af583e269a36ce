// Package seed derives independent random streams from one seed.
package seed

import (
	"encoding/binary"
	"hash/fnv"
	"math/rand/v2"
)

// Derive returns the seed for one purpose, such as ("link", from, to). It has
// 53 bits, so that tools which read JSON numbers as floats keep it exact.
func Derive(parent uint64, purpose string, indexes ...int) uint64 {
	key := append(binary.LittleEndian.AppendUint64(nil, parent), purpose...)
	for _, index := range indexes {
		key = binary.LittleEndian.AppendUint64(key, uint64(index))
	}
	hash := fnv.New64a()
	hash.Write(key)
	// FNV alone leaves neighbouring keys correlated.
	return rand.NewPCG(hash.Sum64(), parent).Uint64() >> 11
}

// Rand returns the stream for one purpose.
func Rand(parent uint64, purpose string, indexes ...int) *rand.Rand {
	return rand.New(rand.NewPCG(Derive(parent, purpose, indexes...), parent))
}
