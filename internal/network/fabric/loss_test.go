package fabric

import (
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lossybench/lossybench/internal/network/link"
)

const (
	datagramBytes = 8
	perBatch      = 20
)

// sendBatch sends numbered datagrams from node 1 to 2, in one call where the stack can.
func (r *testnet) sendBatch(first uint32) {
	var payload [perBatch * datagramBytes]byte
	for i := range uint32(perBatch) {
		binary.BigEndian.PutUint32(payload[i*datagramBytes:], first+i)
	}
	if socket, ok := r.sockets[1].(*net.UDPConn); ok {
		_, _, err := socket.WriteMsgUDP(payload[:], segmentControl(datagramBytes), addressOf(2))
		must(r.t, err)
		return
	}
	for i := range uint32(perBatch) {
		r.send(1, 2, first+i)
	}
}

// arrivals counts the copies of each of count datagrams that node 2's socket gets.
func (r *testnet) arrivals(count int) []int {
	// The window fits the smallest socket buffer, and is far longer than any burst.
	const window = 200
	copies := make([]int, count)
	must(r.t, r.sockets[2].SetReadDeadline(time.Now().Add(patience)))
	var datagram [datagramBytes]byte
	for sent, seen := 0, 0; ; copies[seen]++ {
		for ; sent < seen+window; sent += perBatch {
			r.sendBatch(uint32(sent))
		}
		_, _, err := r.sockets[2].ReadFrom(datagram[:])
		must(r.t, err)
		if seen = int(binary.BigEndian.Uint32(datagram[:])); seen >= count {
			r.awaitSent(sent)
			return copies
		}
	}
}

func lossBursts(copies []int) (lost int, bursts []float64) {
	for i, c := range copies {
		if c > 0 {
			continue
		}
		if lost++; i == 0 || copies[i-1] > 0 {
			bursts = append(bursts, 0)
		}
		bursts[len(bursts)-1]++
	}
	return lost, bursts
}

func withinBinomial(t *testing.T, what string, got, trials int, share float64) {
	t.Helper()
	binomial := distuv.Binomial{N: float64(trials), P: share}
	if binomial.CDF(float64(got)) < 0.00005 || binomial.Survival(float64(got-1)) < 0.00005 {
		t.Errorf("%d of %d were %s, outside the 99.99%% interval for %g", got, trials, what, share)
	}
}

func TestLossIsPerWirePacket(t *testing.T) {
	sample := lossSample
	if testing.Short() {
		sample = 10_000
	}
	eachSetup(t, setups[:3], func(t *testing.T, s setup) {
		for _, m := range []link.Model{{Loss: 0.001}, {Loss: 0.01}, {Loss: 0.1}, {Loss: 0.05, Burst: 4}} {
			t.Run(fmt.Sprintf("loss=%g,burst=%g", m.Loss, m.Burst), func(t *testing.T) {
				t.Parallel()
				r := s.pair(t, m)
				lost, bursts := lossBursts(r.arrivals(sample))
				// Independent losses come in runs too, but not in whole batches.
				want := max(m.Burst, 1/(1-m.Loss))
				mean, standardError := stat.Mean(bursts, nil), math.Sqrt(want*(want-1)/float64(len(bursts)))
				t.Logf("%-17s asked %4g%% in bursts of %.3f, lost %5d of %d in bursts of %.3f", s.name, 100*m.Loss, want, lost, sample, mean)
				if m.Loss >= 0.01 {
					near(t, "the mean burst", mean, want, 4*standardError)
				}
				if m.Burst == 0 {
					withinBinomial(t, "lost", lost, sample, m.Loss)
				} else {
					// Bursts multiply the variance by about 2*Burst - 1.
					near(t, "the loss", float64(lost)/float64(sample), m.Loss, 4*math.Sqrt(m.Loss*(2*m.Burst-1)/float64(sample)))
				}
				stats := r.Stats()
				if extra := stats.Packets.Lost - int64(lost); extra < 0 || extra > stats.Packets.Sent-int64(sample) || stats.Packets.HostDrops != 0 {
					t.Errorf("the socket missed %d packets, and the fabric counted %+v", lost, stats.Packets)
				}
				if s != kernel && stats.Offloaded {
					t.Error("batches arrived without offloads")
				} else if s == kernel && !stats.Offloaded && hasUDPOffload() {
					t.Error("no batch arrived")
				}
			})
		}
	})
}

func TestDuplicatesArriveTwice(t *testing.T) {
	eachSetup(t, setups[:2], func(t *testing.T, s setup) {
		var byCopies [3]int
		for _, copies := range s.pair(t, link.Model{Duplicate: 0.2}).arrivals(2000) {
			byCopies[copies]++
		}
		withinBinomial(t, "duplicated", byCopies[2], 2000, 0.2)
		if byCopies[0] > 0 {
			t.Errorf("%d were lost", byCopies[0])
		}
	})
}
