package cli_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
)

func TestKernelScripts(t *testing.T) {
	namespacetest.NeedKernel(t)
	testscript.Run(t, scriptParams("testdata/kernel"))
}

// One scenario behaves alike on both backends that run programs.
func TestScriptsOfPrograms(t *testing.T) {
	for _, network := range []string{"kernel", "virtual"} {
		t.Run(network, func(t *testing.T) {
			needBackend(t, network)
			if network == "virtual" && testing.Short() {
				t.Skip("each of its thirty trials starts a worker")
			}
			params := scriptParams("testdata/programs")
			setUp := params.Setup
			params.Setup = func(env *testscript.Env) error {
				env.Setenv("NETWORK", network)
				return setUp(env)
			}
			params.Condition = func(name string) (bool, error) { return name == network, nil }
			testscript.Run(t, params)
		})
	}
}

func TestScriptsInVirtualTime(t *testing.T) {
	needBackend(t, "virtual")
	testscript.Run(t, scriptParams("testdata/virtualtime"))
}

func needBackend(t *testing.T, network string) {
	if network == "kernel" {
		namespacetest.NeedKernel(t)
	} else if err := machine.CheckVirtual(); err != nil {
		t.Skip(err)
	}
}

// Every process on the nodes holds a named pipe open, so its end shows that all have gone.
func TestExecLeavesNoProcess(t *testing.T) {
	namespacetest.NeedKernel(t)
	const start = `exec >"$0"; sleep 600 & (setsid sleep 600 &); trap '' INT TERM HUP; echo started; `
	for name, c := range map[string]struct {
		then   string
		signal syscall.Signal
		status int
	}{
		"exit":    {"true", 0, 0},
		"ctrl-c":  {"sleep 600", syscall.SIGINT, 130},
		"kill -9": {"sleep 600", syscall.SIGKILL, -1},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			path := filepath.Join(t.TempDir(), "held")
			must(syscall.Mkfifo(path, 0o600))
			pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
			must(err)
			defer pipe.Close()
			must(pipe.SetReadDeadline(time.Now().Add(time.Minute)))
			untilStarted, err := os.OpenFile(path, os.O_WRONLY, 0)
			must(err)

			cmd := exec.CommandContext(t.Context(), "lossybench", "exec", "--", "sh", "-c", start+c.then, path)
			must(cmd.Start())
			lines := bufio.NewReader(pipe)
			for range 2 {
				_, err := lines.ReadString('\n')
				must(err)
			}
			must(untilStarted.Close())
			must(cmd.Process.Signal(c.signal))
			if _, err := io.ReadAll(lines); err != nil {
				t.Fatalf("a process outlived the run: %v", err)
			}
			if err := cmd.Wait(); cmd.ProcessState.ExitCode() != c.status {
				t.Errorf("it ended with %v, want status %d", err, c.status)
			}
		})
	}
}
