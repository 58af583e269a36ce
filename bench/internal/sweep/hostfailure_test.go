package sweep_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
)

func TestAFailureOfTheHostIsNoResult(t *testing.T) {
	for name, c := range map[string]struct{ script, setup, want string }{
		"a full disk":    {"test -z $BROKEN || cp main.sh /dev/full", "", "the disk is full"},
		"no descriptors": {"test -z $BROKEN || { ulimit -n 5; paste main.sh main.sh main.sh; }", "", "out of file descriptors"},
		"a cut log":      {"seq 40000", "ulimit -f 200;", "the disk is full"},
		"no TMPDIR":      {"true", "export TMPDIR=$PWD/absent;", "absent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			namespacetest.NeedKernel(t)
			dir := folderWith(t, "job.yaml", scriptScenario, "main.sh", c.script)
			p := start(t, dir, c.setup+"BROKEN=1 exec lossybench run job.yaml --out out")
			p.exits(1, c.want)
			if !strings.Contains(p.said(), "0 of 1 trials are in") {
				t.Fatal(p.said())
			}
			startRun(t, dir, "--resume --out out").exits(0, "1 of 1 trials are in")
		})
	}
}

func TestANodesCutLogStopsTheRun(t *testing.T) {
	for network, log := range map[string]string{"sim": "workers.log", "userspace": "0-runaway-1-tcp/trial-0/node-1.log"} {
		t.Run(network, func(t *testing.T) {
			t.Parallel()
			fill := "ulimit -f 200; mkdir -p $(dirname out/logs/" + log + "); seq 100000 >out/logs/" + log + "; "
			p := start(t, t.TempDir(), fill+"exec lossybench run --workload runaway --nodes 1 --trials 1 --out out --network "+network)
			p.exits(1, log+": file too large")
		})
	}
}

func TestALackOfMemoryIsNoResult(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || raceDetector() {
		t.Skip("the limit needs Linux, and leaves no room for the race detector")
	}
	p := start(t, t.TempDir(), "ulimit -d 900000 && exec lossybench run --workload runaway --nodes 1 --set how=hoard --network sim --trials 1")
	p.exits(1, "the host is out of memory")
	if !strings.Contains(p.said(), "0 of 1 trials are in") {
		t.Error(p.said())
	}
}

func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
