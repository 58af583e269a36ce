package bench_test

import (
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
)

func TestEachRepeatOfAFaultHasOneOutage(t *testing.T) {
	for _, action := range []string{"kill 2 for 50ms", "crash 2 for 50ms", "stop 2 for 50ms", "restart 2", "reset 1-2"} {
		run, err := bench.Run(t.Context(), bench.Scenario{
			Workloads: []string{"bully"}, Nodes: []int{2}, Network: "sim", Trials: 1,
			Link: map[string]string{"delay": "1ms"}, Faults: []string{"every 5s " + action + " until 15s"},
		})
		if err != nil {
			t.Fatal(err)
		}
		outages := run.Trials[0].Outages
		if len(outages) != 3 || outages[2].At-outages[0].At != 10*time.Second || outages[0].Action != action[:len(outages[0].Action)] {
			t.Errorf("%s has the outages %+v", action, outages)
		}
	}
}

func TestAnOutageThatBeginsWithTheNextFaultIsNotCharged(t *testing.T) {
	run, err := bench.Run(t.Context(), bench.Scenario{
		Workloads: []string{"echo"}, Nodes: []int{2}, Network: "virtual", Transports: []string{"tcp"}, Trials: 1,
		Params: map[string]string{"rounds": "30"}, Link: map[string]string{"delay": "5ms"}, Faults: []string{"100ms link 1-2 loss=0%", "200ms reset 1-2"},
	})
	if err != nil {
		t.Fatal(err)
	}
	outages := run.Trials[0].Outages
	if outages[0].Unrecovered || outages[0].Length != 0 || outages[1].Length == 0 {
		t.Errorf("got the outages %+v", outages)
	}
}
