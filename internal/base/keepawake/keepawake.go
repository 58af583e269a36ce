// Package keepawake keeps cores from going idle. Waking an idle core, above all
// a virtual one, takes longer than a node needs to handle a message.
//
// A child process spins on each core at a priority that any other thread beats.
// Spinning in this process would take Go's processors from the fabric.
package keepawake

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/selfexec"
)

const childVariable = "LOSSYBENCH_KEEP_AWAKE"

// Init must come first in main. It never returns in the spinning child.
func Init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	if err := spinOnEachCore(); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	os.Stdout.Close()
	select {}
}

// Check says why the cores cannot be kept awake, if they cannot.
func Check() error {
	if !supported {
		return fmt.Errorf("keep-awake needs Linux, and this is %s", runtime.GOOS)
	}
	if allowed, cores := runtime.GOMAXPROCS(0), runtime.NumCPU(); allowed < cores {
		return fmt.Errorf("keep-awake spins on all %d cores, but a CPU quota or GOMAXPROCS allows only %d: choose that many with taskset", cores, allowed)
	}
	return nil
}

// Spinners are one thread for each core.
type Spinners struct{ child *exec.Cmd }

// Start returns once every core is awake.
func Start() (*Spinners, error) {
	if err := Check(); err != nil {
		return nil, err
	}
	child := &exec.Cmd{
		Args: []string{os.Args[0], "keep-awake"},
		// The spinners never stop for Go's scheduler, so the rest of the child needs one more processor.
		Env:         append(os.Environ(), childVariable+"=1", fmt.Sprint("GOMAXPROCS=", runtime.NumCPU()+1), "GOGC=off", "GODEBUG=asyncpreemptoff=1"),
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	output, err := child.StdoutPipe()
	if err == nil {
		err = selfexec.Start(child)
	}
	if err != nil {
		return nil, fmt.Errorf("keeping the cores awake: %w", err)
	}
	s := &Spinners{child}
	if complaint, _ := io.ReadAll(output); len(complaint) > 0 {
		s.Stop()
		return nil, fmt.Errorf("keeping the cores awake: %s", complaint)
	}
	return s, nil
}

// Stop returns once the spinners are gone.
func (s *Spinners) Stop() {
	_ = s.child.Process.Kill() // It may have exited with a complaint.
	_ = s.child.Wait()
}
