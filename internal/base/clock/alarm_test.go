package clock

import (
	"testing"
	"time"
)

var system System

func TestAlarm(t *testing.T) {
	for name, newTimer := range map[string]func(Clock, func()) (timer, error){"system": newSystemTimer, "portable": newPortableTimer} {
		t.Run(name, func(t *testing.T) {
			alarm, err := newAlarm(system, newTimer)
			if err != nil {
				t.Fatal(err)
			}
			// Each time replaces one that would never come. The first two have passed.
			for _, at := range []time.Duration{0, system.Now(), system.Now() + 2*time.Millisecond, system.Now() + 20*time.Millisecond} {
				alarm.Set(system.Now() + time.Hour)
				alarm.Set(at)
				select {
				case <-alarm.C:
				case <-time.After(time.Minute):
					t.Fatal("the alarm never rang")
				}
				if early := at - system.Now(); early > 0 {
					t.Errorf("the alarm rang %v early", early)
				}
			}
			alarm.Close()
			alarm.Close()
			alarm.Set(0)
			if len(alarm.C) > 0 {
				t.Error("a closed alarm rang")
			}
		})
	}
}

func BenchmarkAlarmLateness(b *testing.B) {
	alarm, err := system.NewAlarm()
	if err != nil {
		b.Fatal(err)
	}
	defer alarm.Close()
	var late time.Duration
	for b.Loop() {
		at := system.Now() + 200*time.Microsecond
		alarm.Set(at)
		<-alarm.C
		late += system.Now() - at
	}
	b.ReportMetric(float64(late)/float64(b.N), "ns-late/op")
}
