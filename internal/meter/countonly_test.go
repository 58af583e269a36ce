package meter

import "testing"

func TestAMeterThatOnlyCountsDoesNotGrow(t *testing.T) {
	m := Meter[int]{CountOnly: true}
	m.Add(Operation{Returned: 1})
	m.Add(Operation{Failed: true})
	m.AddBatch(Batch{Latencies: []Sample{{Took: 1, Count: 5}}, Gap: 1})
	if m.Succeeded() != 6 || m.Ended() != 7 || m.clients != nil || m.failures != nil {
		t.Errorf("got %+v", m)
	}
}
