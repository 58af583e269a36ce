package cli_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/internal/base/session"
	"github.com/lossybench/lossybench/internal/network/namespace/namespacetest"
)

const idlePrograms = `
programs:
  idle:
    params: {colour: red}
    roles:
      server: {count: 2, command: 'echo kept > $LOSSYBENCH_DIR/note; echo started; exec sleep 1000', ready: {log: started}}
      client: {after: server, command: 'true', ends-trial: true}
`

func newKernelDesk(t *testing.T) desk {
	namespacetest.NeedKernel(t)
	return newDesk(t)
}

// processes lists those that have the desk's environment.
func (d desk) processes() (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		environment, _ := os.ReadFile(path)
		if bytes.Contains(environment, []byte("TMPDIR="+d.tmp+"\x00")) {
			found = append(found, path)
		}
	}
	return found
}

func (d desk) expectNothingAfterKill(up *process) {
	d.t.Helper()
	if len(d.processes()) < 3 || d.isTidy() {
		d.t.Fatal("the test cannot see the cluster's processes and files")
	}
	up.signal(syscall.SIGKILL)
	d.eventually("nothing is left", func() bool { return d.isTidy() && len(d.processes()) == 0 })
}

func TestShellRunsCommandsAsTheNodeWould(t *testing.T) {
	d := newKernelDesk(t)
	up := d.up(d.write("idle.yaml", idlePrograms))
	up.awaitLog(`node 3 \(client\) has finished`)
	d.expect(7, `^2 red node-2 kept\n198.18.0.1 node-1\n$`, "shell", "2", "--", "sh", "-c",
		`echo $LOSSYBENCH_NODE $LOSSYBENCH_SET_COLOUR $(uname -n) $(cat $LOSSYBENCH_DIR/note); grep node-1 /etc/hosts; exit 7`)
	d.expect(127, "not found", "shell", "client", "--", "no-such-program")
	d.expect(125, "has nodes 1-2", "shell", "server", "--", "true")

	filter := startProcess(t, func(cmd *exec.Cmd) { d.sit(cmd); cmd.Stdin = strings.NewReader("a\x00\r\nb") }, "shell", "1", "--", "cat")
	filter.expectOutput("a\x00\r\nb")
	filter.expectExit(0, "")

	waiter := func(id string) *process {
		p := d.start("shell", id, "--", "sh", "-c", "echo waiting >&2; exec sleep 1000")
		p.awaitLog("waiting")
		return p
	}
	interrupted := waiter("1")
	interrupted.signal(syscall.SIGTERM)
	interrupted.expectExit(128+int(syscall.SIGTERM), "")

	crashed := waiter("1")
	d.expect(0, "crash 1", "fault", "crash 1")
	crashed.expectExit(125, "cut off")
	d.expect(125, "node 1 is dead", "shell", "1", "--", "true")
	d.expect(0, "restart 1", "fault", "restart 1")
	d.expect(0, "^1\n$", "shell", "1", "--", "printenv", "LOSSYBENCH_INCARNATION")

	d.expect(0, "", "shell", "2", "--", "sh", "-c", "setsid sleep 1000 >/dev/null 2>&1 &")
	d.expect(0, "pause 2", "fault", "pause 2")
	d.expect(125, "node 2 is paused", "shell", "2", "--", "true")
	d.expectNothingAfterKill(up)
}

func TestShellGivesATerminalOnANodeOfGoCode(t *testing.T) {
	d := newKernelDesk(t)
	up := d.up("--workload", "bully", "--nodes", "2")
	near, far, err := session.OpenTerminal()
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	defer far.Close()
	resize := func(rows uint16) {
		if err := unix.IoctlSetWinsize(int(far.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: 99}); err != nil {
			t.Fatal(err)
		}
	}
	resize(33)
	before, _ := unix.IoctlGetTermios(int(far.Fd()), unix.TCGETS)
	shell := startProcess(t, func(cmd *exec.Cmd) {
		d.sit(cmd)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = far, far, far, append(cmd.Env, "SHELL=/bin/sh")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	}, "shell", "1")
	go func() { _, _ = io.Copy(&shell.stderr, near) }()
	press := func(keys, pattern string) {
		t.Helper()
		if _, err := near.WriteString(keys); err != nil {
			t.Fatal(err)
		}
		shell.awaitLog(pattern)
	}
	press("", `[#$] $`)
	press("echo $(uname -n) $(stty size) $(grep -c node-2 /etc/hosts) $(grep -c : /proc/net/dev)\r", `node-1 33 99 1 \d`)
	resize(44)
	press("until [ \"$(stty size)\" = '44 99' ]; do sleep 0.01; done; echo re''sized\r", "resized")
	// Ctrl-C must end the job in the foreground, and neither shell.
	press("sh -c \"echo sl''eeping; exec sleep 1000\"\r", "sleeping")
	press("\x03", `sleeping(?s:.*)[#$] $`)
	press("setsid sleep 1000 & echo status $?; exit 3\r", "status 0")
	shell.expectExit(3, "")
	if after, _ := unix.IoctlGetTermios(int(far.Fd()), unix.TCGETS); *after != *before {
		t.Errorf("the terminal was %+v, and is now %+v", before, after)
	}
	d.expectNothingAfterKill(up)
}

func TestUpFailsIfAProgramEndsBeforeItIsReady(t *testing.T) {
	d := newKernelDesk(t)
	d.expect(1, "exited with status 4; its log ends:\nbroken", "up", "--metrics-addr", "0", d.write("broken.yaml",
		"programs: {broken: {roles: {server: {command: 'echo broken; exit 4', ready: {log: started}}}}}"))
}
