package sweep_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
)

// folderWith makes a folder with some files, given as a name and a text in turn.
func folderWith(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const scriptScenario = "programs: {job: {params: {size: 1}, roles: {main: {command: sh main.sh notes.txt}}}}\ntrials: 1\n"

func TestResumeRefusesAnEditedScriptButNotItsOutput(t *testing.T) {
	t.Parallel()
	namespacetest.NeedKernel(t)
	dir := folderWith(t, "job.yaml", scriptScenario, "main.sh", ". ./lib.sh\necho ran >>$1\n", "lib.sh", "", "notes.txt", "")
	startRun(t, dir, "job.yaml --out out").exits(0, "1 of 1")
	startRun(t, dir, "--resume --out out --trials 2").exits(0, "2 of 2")
	start(t, dir, "echo true >lib.sh && exec lossybench run --resume --out out --trials 3").exits(2, "lib.sh of job has changed")
	start(t, dir, ": >lib.sh && exec lossybench run --resume --out out --trials 3").exits(0, "3 of 3")
}

func TestAnEditDuringTheRunStopsIt(t *testing.T) {
	t.Parallel()
	namespacetest.NeedKernel(t)
	dir := folderWith(t, "job.yaml", scriptScenario, "main.sh", "echo true >>lib.sh; . ./lib.sh\n", "lib.sh", "")
	p := startRun(t, dir, "job.yaml --out out")
	p.exits(1, "lib.sh of job changed during the run")
	if !strings.Contains(p.said(), "0 of 1 trials") {
		t.Error(p.said())
	}
}

func TestResumeRefusesAnotherFoldersNode(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "out")
	resume := "--resume --trials 2 --out " + out
	startRun(t, folderWith(t, "node.sh", "exit 3"), "--workload maelstrom-echo --nodes 1 --network userspace --set 'bin=sh node.sh' --trials 1 --out "+out).exits(1, "1 of 1 trials are")
	startRun(t, folderWith(t, "node.sh", "exit 4"), resume).exits(2, "node.sh of maelstrom-echo has changed")
	startRun(t, folderWith(t), resume).exits(2, "node.sh of maelstrom-echo is missing")
	startRun(t, folderWith(t, "node.sh", "exit 3"), resume).exits(1, "2 of 2 trials are")
}

func TestAnotherExecutableNeitherResumesNorMerges(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const sweep = " run --workload relay --nodes 2,3 --network sim --trials 1 "
	start(t, dir, `mkdir other && cp "$(command -v lossybench)" other/ && echo >>other/lossybench`).exits(0, "")
	start(t, dir, "lossybench"+sweep+"--shard 0/2 --out parts/0 && other/lossybench"+sweep+"--shard 1/2 --out parts/1").exits(0, "")
	start(t, dir, "other/lossybench run --resume --out parts/0").exits(2, "the executable has changed")
	start(t, dir, "lossybench report parts").exits(2, "ran different code")
	start(t, dir, "other/lossybench"+sweep+"--shard 0/2 --seed 2 --out seed-2").exits(0, "")
	start(t, dir, "lossybench report --pool parts/0 seed-2").exits(2, "ran different code")
}
