package sweep_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lossybench/lossybench/internal/reports"
)

// children lists the processes that any thread of p started.
func (p *process) children() []string {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
	var ids []string
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		ids = append(ids, strings.Fields(string(text))...)
	}
	return ids
}

// state is a letter of proc(5), or empty for a process that is gone.
func state(id string) string {
	stat, _ := os.ReadFile("/proc/" + id + "/stat")
	_, after, _ := strings.Cut(string(stat), ") ")
	return after[:min(len(after), 1)]
}

// socketsOf returns a count of the TCP sockets in a node's own namespace, which
// can still be taken once the node is gone. Any that stays keeps the namespace.
func socketsOf(t *testing.T, id string) (count func() int) {
	ours, _ := os.Readlink("/proc/self/ns/net")
	if theirs, _ := os.Readlink("/proc/" + id + "/ns/net"); theirs == ours {
		return func() int { return 0 }
	}
	table, err := os.Open("/proc/" + id + "/net/tcp")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { table.Close() })
	return func() int {
		text, err := io.ReadAll(io.NewSectionReader(table, 0, 1<<20))
		if err != nil {
			t.Fatal(err)
		}
		return bytes.Count(text, []byte("\n")) - 1
	}
}

func TestSignalsLeaveNoNode(t *testing.T) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skipf("this kernel does not list a process's children: %v", err)
	}
	// The second cell stops a node, which then cannot leave by itself, and waits.
	const sweep = "workload: ring\nnodes: 3\ntrials: 1\ntimeout: 1h\nfaults: [[], [elected pause 2, 50m resume 2]]\n"
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "s.yaml"), []byte(sweep), 0o666); err != nil {
				t.Fatal(err)
			}
			p := startRun(t, dir, "s.yaml --out out")
			p.await("a paused node", func() bool {
				return slices.ContainsFunc(p.children(), func(id string) bool { return state(id) == "T" })
			})
			nodes := p.children()
			if len(nodes) != 4 {
				t.Fatalf("got the processes %v, want one a node, and the worker that found the ideal", nodes)
			}
			sockets := socketsOf(t, nodes[slices.IndexFunc(nodes, func(id string) bool { return state(id) == "T" })])
			if err := p.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			p.exits(status, map[int]string{130: "to finish: lossybench run --resume --out out"}[status])
			p.await("the nodes' end", func() bool {
				return !slices.ContainsFunc(nodes, func(id string) bool { return state(id) != "" && state(id) != "Z" })
			})
			p.await("the end of the nodes' sockets", func() bool { return sockets() == 0 })
			if run, err := reports.LoadRun(filepath.Join(dir, "out")); err != nil || len(run.Trials) != 1 || run.Trials[0].Status != reports.StatusOK {
				t.Errorf("got %+v, %v; want only the trial that finished", run, err)
			}
		})
	}
}
