package sweep_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
)

// TestMain puts this binary on the PATH as lossybench.
func TestMain(m *testing.M) {
	bench.Init(trialtest.Relay(), runaway())
	testscript.Main(m, map[string]func(){"lossybench": func() { bench.Main() }})
}

// A process is a command in a folder of the test's own.
type process struct {
	*exec.Cmd
	t      *testing.T
	stderr *os.File
}

// start runs a line of sh, which gives way to the last program in it.
func start(t *testing.T, dir, line string) *process {
	t.Helper()
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	p := &process{exec.CommandContext(t.Context(), "sh", "-c", line), t, stderr}
	p.Dir, p.Stderr, p.Env = dir, stderr, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = p.Wait() // the test has already, unless it failed
		stderr.Close()
	})
	return p
}

func startRun(t *testing.T, dir, flags string) *process {
	t.Helper()
	return start(t, dir, "exec lossybench run "+flags)
}

func (p *process) said() string {
	text, _ := os.ReadFile(p.stderr.Name())
	return string(text)
}

// exits waits for a status, which is -1 after a fatal signal, and for some text on stderr.
func (p *process) exits(status int, text string) {
	p.t.Helper()
	err := p.Wait()
	if p.ProcessState.ExitCode() != status || !strings.Contains(p.said(), text) {
		p.t.Fatalf("%s: got %v, want status %d and %q in\n%s", p.Args[2], err, status, text, p.said())
	}
}

func (p *process) await(what string, happened func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s\n%s", what, p.said())
		}
	}
}

func (p *process) awaitTrials(out string, n int) {
	p.t.Helper()
	p.await("trials in "+out, func() bool {
		lines, _ := os.ReadFile(filepath.Join(p.Dir, out, "trials.jsonl"))
		return bytes.Count(lines, []byte("\n")) >= n
	})
}
