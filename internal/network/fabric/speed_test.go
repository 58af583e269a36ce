package fabric

import (
	"fmt"
	"testing"

	"github.com/lossybench/lossybench/internal/network/link"
)

// BenchmarkForwarding is the fabric's own work for one packet, without a clock or a system call.
func BenchmarkForwarding(b *testing.B) {
	for name, m := range map[string]link.Model{"delay": {Delay: ms}, "loss": {Delay: ms, Loss: 0.01}, "rate": {Delay: ms, Rate: 1e9}} {
		b.Run(fmt.Sprint("mesh=", name), func(b *testing.B) {
			f := handDriven(b, 10, m)
			fr, now := tcpFrame(b, 2, make([]byte, 100), 0), f.now()
			b.ReportAllocs()
			for b.Loop() {
				now += ms / 100
				f.admit(f.ports[1], fr, now)
				for f.schedule.Next() <= now {
					f.buffers.give(f.schedule.Pop().frame)
				}
			}
		})
	}
}
