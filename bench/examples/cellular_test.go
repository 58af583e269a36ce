package examples_test

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
)

func TestStreamFillsATrace(t *testing.T) {
	t.Parallel()
	const payload, delay, period = 2 << 20, 20 * time.Millisecond, 2 * time.Second
	text, err := os.ReadFile("cellular.trace")
	if err != nil {
		t.Fatal(err)
	}
	run, err := bench.Run(t.Context(), bench.Scenario{
		File: "cellular.yaml", Trials: 1, Link: map[string]string{"queue": "128KiB"}, Params: map[string]string{"bytes": strconv.Itoa(payload)},
	})
	if err != nil || len(run.Trials) != 2 {
		t.Fatalf("got %v, %v", run, err)
	}
	for _, trial := range run.Trials {
		sending, capacity := *trial.Latency-delay, 0
		for line := range strings.FieldsSeq(string(text)) {
			at, _ := time.ParseDuration(line + "ms")
			for ; at <= sending; at += period {
				capacity += 1500
			}
		}
		if share := float64(payload) / float64(capacity); share < 0.85 || share > 1 {
			t.Errorf("%s got %.1f%% of the capacity", trial.Transport, 100*share)
		}
	}
}
