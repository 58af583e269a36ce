package keepawake

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestMain(m *testing.M) {
	Init()
	m.Run()
}

func TestEachCoreGetsOneSpinnerOfTheLowestPriority(t *testing.T) {
	if err := Check(); err != nil {
		t.Skip(err)
	}
	spinners, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	folder := fmt.Sprintf("/proc/%d/task", spinners.child.Process.Pid)
	tasks, _ := os.ReadDir(folder)
	cores := map[unix.CPUSet]bool{}
	for _, task := range tasks {
		thread, _ := strconv.Atoi(task.Name())
		var allowed unix.CPUSet
		if attributes, err := unix.SchedGetAttr(thread, 0); err == nil && attributes.Policy == unix.SCHED_IDLE &&
			unix.SchedGetaffinity(thread, &allowed) == nil && allowed.Count() == 1 {
			cores[allowed] = true
		}
	}
	spinners.Stop()
	if len(cores) != runtime.NumCPU() {
		t.Errorf("%d of %d cores have a spinner", len(cores), runtime.NumCPU())
	}
	if _, err := os.Stat(folder); err == nil {
		t.Error("the spinners outlived Stop")
	}
}

func TestAQuotaIsNotSpentOnSpinning(t *testing.T) {
	if runtime.NumCPU() == 1 {
		t.Skip("one core cannot be limited further")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if _, err := Start(); err == nil || !strings.Contains(err.Error(), "allows only 1") {
		t.Errorf("got %v", err)
	}
}
