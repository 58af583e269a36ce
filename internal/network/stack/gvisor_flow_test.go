package stack

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/base/sockopt"
	"github.com/lossybench/lossybench/internal/transport"
)

func TestRenoMeetsTheMathisModel(t *testing.T) {
	eachDirection(t, transport.TCPOptions{Congestion: "reno"}, func(t *testing.T, f direction) {
		const segments, lossEvery = 4000, 100
		f.lose(func(number int) bool { return number%lossEvery == 0 })
		got, want := segments*float64(2*oneWay)/float64(f.transfer(segments)), math.Sqrt(1.5*lossEvery)
		if t.Logf("%.1f packets in a round trip; the model gives %.1f", got, want); math.Abs(got/want-1) > 0.2 {
			t.Fail()
		}
	})
}

func TestALoneLossCostsTheFloorAndARoundTrip(t *testing.T) {
	for _, floor := range []time.Duration{sockopt.DefaultRTOFloor, 15 * time.Millisecond} {
		eachDirection(t, transport.TCPOptions{RTOMin: floor}, func(t *testing.T, f direction) {
			f.warmUp()
			f.lose(func(number int) bool { return number == 1 })
			if cost, want := f.transfer(1)-oneWay, floor+2*oneWay; (cost - want).Abs() > time.Millisecond {
				t.Errorf("the loss cost %v, want %v", cost, want)
			}
		})
	}
}

func TestSmallMessagesDoNotOpenTheWindow(t *testing.T) {
	for _, name := range []string{"reno", "cubic"} {
		eachDirection(t, transport.TCPOptions{Congestion: name}, func(t *testing.T, f direction) {
			for range 100 {
				f.transfer(1)
			}
			// Slow start sends 10, 20 and 40 packets.
			if took := f.transfer(65); took.Round(oneWay) != 5*oneWay {
				t.Errorf("%s took %v, want %v", name, took, 5*oneWay)
			}
		})
	}
}

func TestAThinStreamIsRepairedWithinRoundTrips(t *testing.T) {
	for name, c := range map[string]struct {
		lost int
		want time.Duration
	}{
		"the second packet shows that the first is lost": {1, 2*oneWay + oneWay/2 + 2*time.Millisecond},
		"a probe repeats the last":                       {2, 4*oneWay + 2*time.Millisecond},
	} {
		eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f direction) {
			f.warmUp()
			f.lose(func(number int) bool { return number == c.lost })
			if cost := f.transfer(2) - oneWay; (cost - c.want).Abs() > time.Millisecond {
				t.Errorf("%s: the loss cost %v, want %v", name, cost, c.want)
			}
		})
	}
}

func TestLossesAreRepairedWhileThePeerKeepsTalking(t *testing.T) {
	eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f direction) {
		f.transfer(1)
		var done atomic.Bool
		defer done.Store(true)
		go func() {
			for ; !done.Load(); time.Sleep(3 * time.Millisecond) {
				_, _ = f.to.Write([]byte{1})
			}
		}()
		// A whole window, and the probe that follows it.
		healed := time.Now().Add(100 * time.Millisecond)
		f.lose(func(int) bool { return time.Now().Before(healed) })
		if took := f.transfer(30); took > 450*time.Millisecond {
			t.Errorf("the transfer took %v", took)
		}
	})
}

func TestAnIdleConnectionStartsAgainFromItsInitialWindow(t *testing.T) {
	eachDirection(t, transport.TCPOptions{InitialWindow: 32}, func(t *testing.T, f direction) {
		f.transfer(500)
		for segments, want := range map[int]time.Duration{32: oneWay, 33: 3 * oneWay} {
			time.Sleep(10 * time.Second)
			took := f.transfer(segments)
			if took.Round(oneWay) != want {
				t.Errorf("%d packets took %v, want %v", segments, took, want)
			}
		}
	})
}

// Slow start sends 10, 20 and 40 packets, and the third flight has the losses.
// Repairs go no faster than packets arrive, so twenty of them need two round trips.
func TestEachLossIsRepairedOnceAndWithoutATimeout(t *testing.T) {
	for name, c := range map[string]struct {
		lost       func(number int) bool
		losses     int64
		roundTrips time.Duration
	}{
		"one packet":                {func(n int) bool { return n == 40 }, 1, 3},
		"every other of a flight":   {func(n int) bool { return n > 30 && n < 70 && n%2 == 1 }, 20, 4},
		"a packet, then its repair": {func(n int) bool { return n == 40 || n == 41 || n == 71 }, 3, 4},
	} {
		eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f direction) {
			f.warmUp()
			f.lose(c.lost)
			took, want := f.transfer(70), oneWay+c.roundTrips*2*oneWay
			if took.Round(oneWay) != want || f.retransmissions() != c.losses {
				t.Errorf("%s: %d retransmissions in %v, want %d in %v", name, f.retransmissions(), took, c.losses, want)
			}
		})
	}
}

func TestALatePacketDoesNotLowerTheWindow(t *testing.T) {
	eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f direction) {
		f.warmUp()
		f.impair(func(number int) (time.Duration, bool) {
			if number == 2 {
				return oneWay, false
			}
			return 0, false
		})
		f.transfer(10)
		if f.retransmissions() != 1 {
			t.Fatalf("the late packet caused %d retransmissions, want 1", f.retransmissions())
		}
		took := f.transfer(10)
		if took.Round(oneWay) != oneWay {
			t.Errorf("the next ten packets took %v", took)
		}
	})
}

func TestAStreamArrivesWholeOverAnyLink(t *testing.T) {
	for seed := range uint64(6) {
		options := transport.TCPOptions{Congestion: []string{"reno", "cubic"}[seed%2]}
		eachDirection(t, options, func(t *testing.T, f direction) {
			for i, line := range []*delayLine{f.delayLine, f.back} {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				line.impair(func(int) (time.Duration, bool) {
					return time.Duration(random.IntN(8)/7) * 3 * oneWay, random.IntN(10) == 0
				})
			}
			sent := make([]byte, 200<<10)
			_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
			go func() {
				random := rand.New(rand.NewPCG(seed, 2))
				for rest := sent; len(rest) > 0; time.Sleep(time.Millisecond) {
					written, _ := f.from.Write(rest[:min(1<<random.IntN(14), len(rest))])
					rest = rest[written:]
				}
				f.from.Close()
			}()
			must(t, f.to.SetReadDeadline(time.Now().Add(time.Hour)))
			got, err := io.ReadAll(f.to)
			if err != nil || !bytes.Equal(got, sent) {
				t.Errorf("seed %d: %d of %d bytes arrived, and then %v", seed, len(got), len(sent), err)
			}
			f.to.Close()
			time.Sleep(time.Hour)
			if f.openFlows() != 0 || f.back.openFlows() != 0 {
				t.Errorf("seed %d: a closed connection keeps its flow", seed)
			}
		})
	}
}

func TestASenderFindsThatAClosedWindowHasOpened(t *testing.T) {
	eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f direction) {
		const size = 2 << 20
		go func() { _, _ = f.from.Write(make([]byte, size)) }()
		time.Sleep(5 * time.Second)
		healed := time.Now().Add(time.Second)
		f.back.lose(func(int) bool { return time.Now().Before(healed) })
		must(t, f.to.SetReadDeadline(time.Now().Add(time.Minute)))
		_, err := io.CopyN(io.Discard, f.to, size)
		must(t, err)
		if time.Now().Before(healed) {
			t.Error("the window never closed")
		}
	})
}

func TestASenderBacksOffAndGivesUp(t *testing.T) {
	const patience = 10 * time.Second
	eachDirection(t, transport.TCPOptions{GiveUpAfter: patience}, func(t *testing.T, f direction) {
		f.warmUp()
		f.lose(func(int) bool { return true })
		start := time.Now()
		_, err := f.from.Write([]byte{1})
		must(t, err)
		_, err = f.from.Read(make([]byte, 1))
		// A probe, and then timeouts after 1, 2, 4, 8 and 16 times 220 ms.
		if err == nil || time.Since(start).Round(time.Second) != patience || f.retransmissions() != 6 {
			t.Errorf("after %v and %d retransmissions: %v", time.Since(start), f.retransmissions(), err)
		}
	})
}

func TestAGVisorWithOtherFieldsIsRefused(t *testing.T) {
	type renamed struct{ sender *struct{} }
	type retyped struct{ snd *struct{ TCPSenderState int } }
	for _, endpoint := range []any{renamed{sender: nil}, retyped{snd: nil}} {
		_, err := senderStatePath(reflect.TypeOf(endpoint))
		if !errors.Is(err, errUnknownGVisor) {
			t.Errorf("%T: got %v", endpoint, err)
		}
	}
}

// One recovery follows another here, while repairs of the first are still on their way.
// If their acknowledgements counted as signs of a needless recovery, the window would never fall.
func TestOverlappingRecoveriesEachLowerTheWindow(t *testing.T) {
	eachDirection(t, transport.TCPOptions{Congestion: "cubic"}, func(t *testing.T, f direction) {
		const segments, lossEvery = 600, 15
		f.paceAt(oneWay / 20)
		f.lose(func(number int) bool { return number > 30 && number%lossEvery == 0 })
		got := segments * float64(2*oneWay) / float64(f.transfer(segments))
		// The first flights are larger than the model's.
		if got > 2*math.Sqrt(1.5*lossEvery) {
			t.Errorf("%.1f packets in a round trip", got)
		}
	})
}

func TestOneAcknowledgementCoversTwoFullPackets(t *testing.T) {
	eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f direction) {
		f.warmUp()
		var acks atomic.Int64
		f.back.lose(func(number int) bool {
			acks.Store(int64(number))
			return false
		})
		f.transfer(30)
		if acks.Load() != 15 {
			t.Errorf("30 packets got %d acknowledgements", acks.Load())
		}
	})
}

func TestANodeCanDieWhileItDials(t *testing.T) {
	eachDirection(t, transport.TCPOptions{}, func(t *testing.T, f direction) {
		f.lose(func(int) bool { return true })
		time.AfterFunc(oneWay, f.node.CloseSockets)
		_, err := f.node.DialTCP(t.Context(), netip.AddrPortFrom(Address(3), 80), transport.TCPOptions{})
		if err == nil {
			t.Error("the dial succeeded")
		}
	})
}
