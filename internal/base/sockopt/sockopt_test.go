package sockopt

import (
	"errors"
	"syscall"
	"testing"
)

func TestARefusedBufferIsHalved(t *testing.T) {
	for limit, want := range map[int]int{8 << 20: 8 << 20, 3 << 20: 2 << 20, 0: 0} {
		got := 0
		err := halveUntilAccepted(8<<20, func(bytes int) error {
			if bytes > limit {
				return errors.Join(syscall.ENOBUFS)
			}
			got = bytes
			return nil
		})
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("under a limit of %d it got %d and %v, want %d", limit, got, err, want)
		}
	}
}
