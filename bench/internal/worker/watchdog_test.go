package worker

import (
	"strings"
	"testing"
	"time"
)

func TestTheWatchdogTellsWorkFromALoop(t *testing.T) {
	l := limits{clock: "simulated time", stall: 2 * time.Second, total: 20 * time.Second, memory: 1 << 30}
	for name, c := range map[string]struct {
		// each is what changes from one look to the next.
		each  look
		looks int
		want  string
	}{
		"a loop":                  {look{cpu: lookPeriod}, 20, "endless loop"},
		"a loop on a busy host":   {look{cpu: lookPeriod / 10}, 200, "endless loop"},
		"a loop that sleeps":      {look{cpu: lookPeriod / 10, waiting: true}, 20, "endless loop"},
		"a lock":                  {look{waiting: true}, 20, "waits for something real"},
		"events without an end":   {look{cpu: lookPeriod, ticks: 1}, 200, "very short timer"},
		"messages without an end": {look{cpu: lookPeriod, ticks: 1, memory: 100 << 20}, 11, "out of memory"},
	} {
		var used usage
		var before look
		var err error
		looks := 0
		for ; err == nil && looks < 1000; looks++ {
			now := look{before.ticks + c.each.ticks, before.cpu + c.each.cpu, before.memory + c.each.memory, c.each.waiting}
			used.add(before, now)
			before, err = now, used.check(l)
		}
		if err == nil || looks != c.looks || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v after %d looks, want %q after %d", name, err, looks, c.want, c.looks)
		}
	}
}
