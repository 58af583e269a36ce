package testnet

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// Decode fails a test if decoding some bytes allocates out of proportion to
// them, or gives a message that does not survive being encoded again.
func Decode(t *testing.T, data []byte, fresh func() wire.Body) {
	t.Helper()
	var (
		coder         wire.Coder
		before, after runtime.MemStats
	)
	body, again := fresh(), fresh()
	runtime.ReadMemStats(&before)
	ok := coder.Decode(data, body)
	runtime.ReadMemStats(&after)
	// The slack is for other goroutines, such as the fuzzer's.
	const perByte, slack = 256, 256 << 10
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(perByte*len(data)+slack) {
		t.Fatalf("decoding %d bytes as a %T allocated %d", len(data), body, allocated)
	}
	if !ok {
		return
	}
	encoded := coder.Encode(nil, body)
	if !coder.Decode(encoded, again) || !bytes.Equal(coder.Encode(nil, again), encoded) {
		t.Fatalf("%+v came back as %+v", body, again)
	}
}
