package bench_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/node"
)

// compareDates takes the real date from a new file.
func compareDates(_ context.Context, host node.Host) error {
	file := must(os.CreateTemp("", "date"))
	defer os.Remove(file.Name())
	defer file.Close()
	written := must(file.Stat()).ModTime()
	if time.Since(written).Abs() > time.Hour {
		return fmt.Errorf("the date is %v, and really %v", time.Now(), written)
	}
	host.Observe("done", nil)
	return nil
}

func TestVirtualTimeStartsToday(t *testing.T) {
	if _, err := bench.Run(t.Context(), socketScenario("virtual", "date")); err != nil {
		t.Fatal(err)
	}
}
