package tcpsender

import (
	"testing"
	"time"
)

// The probe for the first request is still open when the second is lost, so no other probe may go out.
func TestALossAfterAProbeCostsOneTimeout(t *testing.T) {
	const roundTrip, size = 40 * time.Millisecond, 100
	s := New(Config{InitialWindow: 10, SegmentBytes: 1448, RTOMin: 200 * time.Millisecond, GiveUpAfter: time.Minute, HandshakeRTT: roundTrip})
	var now time.Duration
	for request := int64(1); request <= 2; request++ {
		s.Queue(now, size)
		s.Next(now) // This copy is lost.
		lostAt := now
		for resent := false; !resent; _, resent = s.Next(now) {
			now, _ = s.Deadline()
			if err := s.Expire(now); err != nil {
				t.Fatal(err)
			}
		}
		if waited := now - lostAt; waited != 240*time.Millisecond {
			t.Errorf("request %d was sent again after %s", request, waited)
		}
		s.Acknowledge(now+roundTrip, Ack{Cumulative: request * size, Echoed: now, CarriesData: true})
		now += roundTrip
	}
}
