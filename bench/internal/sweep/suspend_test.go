package sweep_test

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
)

func TestATrialThatWasSuspendedRunsAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := startRun(t, dir, "--workload relay --nodes 2 --delay 200ms --network userspace --trials 1 --warmup 0 --out out")
	// Set-up is not watched, so keep signalling until one signal falls within a trial.
	run.await("a repeated trial", func() bool {
		_ = run.Process.Signal(syscall.SIGCONT)
		return strings.Contains(run.said(), "suspended")
	})
	run.exits(0, "was suspended during trial 0")
	stored, err := reports.LoadRun(filepath.Join(dir, "out"))
	if err != nil || len(stored.Trials) != 1 || stored.Trials[0].Status != reports.StatusOK {
		t.Fatalf("got %+v, %v", stored, err)
	}
}
