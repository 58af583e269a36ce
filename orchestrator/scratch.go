package orchestrator

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// janitorScript removes a folder once its input ends. Programs that are still dying may get in its way.
const janitorScript = `read -r _; for try in 1 2 3 4 5; do rm -rf -- "$FOLDER" && break; sleep 1; done`

// A scratch holds the folders of the nodes that are programs. Only its owner can enter it.
type scratch struct {
	path string
	// janitor removes the folder when this process, which holds the other end of its input, is killed.
	janitor  *exec.Cmd
	lifeline *os.File
}

func newScratch() (*scratch, error) {
	// The programs have a working directory of their own.
	temporary, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	input, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	s := &scratch{janitor: exec.Command("/bin/sh", "-c", janitorScript), lifeline: lifeline}
	if s.path, err = os.MkdirTemp(temporary, "lossybench-"); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	// Whoever kills lossybench, by its name or by its group, must miss the janitor.
	s.janitor.Stdin, s.janitor.Env = input, append(os.Environ(), "FOLDER="+s.path)
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := s.janitor.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), os.Remove(s.path))
	}
	return s, nil
}

// keep moves the nodes' folders that hold anything into another, which is as private as this one.
func (s *scratch) keep(target string) error {
	entries, err := os.ReadDir(s.path)
	if err != nil {
		return err
	}
	var folders []string
	for _, entry := range entries {
		path := filepath.Join(s.path, entry.Name())
		if entry.IsDir() && os.Remove(path) != nil {
			folders = append(folders, path)
		}
	}
	if len(folders) == 0 {
		return nil
	}
	if err := errors.Join(os.RemoveAll(target), os.Mkdir(target, 0o700)); err != nil {
		return err
	}
	// Unlike a rename, mv reaches another disk, with holes, sockets and owners intact.
	if said, err := exec.Command("mv", slices.Concat([]string{"--"}, folders, []string{target})...).CombinedOutput(); err != nil {
		return fmt.Errorf("keeping the folders of a failed trial: %w: %s", err, said)
	}
	return nil
}

func (s *scratch) remove() error {
	err := os.RemoveAll(s.path)
	_ = s.janitor.Process.Kill() // Someone else may have done so.
	_ = s.janitor.Wait()
	return errors.Join(err, s.lifeline.Close())
}
