// Package tempdir makes temporary folders that are removed even if this process is killed.
package tempdir

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// janitorScript removes a folder once its input ends. Programs that are still dying may get in its way.
const janitorScript = `read -r _; for try in 1 2 3 4 5; do rm -rf -- "$FOLDER" && break; sleep 1; done`

// A Dir is a new folder that only its owner can enter.
type Dir struct {
	// Path is absolute, since other processes have working directories of their own.
	Path string
	// janitor removes the folder when this process, which holds the other end of its input, is killed.
	janitor  *exec.Cmd
	lifeline *os.File
}

// New makes a folder whose name begins with prefix, and ends with a random number.
func New(prefix string) (*Dir, error) {
	temporary, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	input, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	d := &Dir{janitor: exec.Command("/bin/sh", "-c", janitorScript), lifeline: lifeline}
	if d.Path, err = os.MkdirTemp(temporary, prefix); err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	// Whoever kills lossybench, by its name or by its group, must miss the janitor.
	d.janitor.Stdin, d.janitor.Env = input, append(os.Environ(), "FOLDER="+d.Path)
	d.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := d.janitor.Start(); err != nil {
		return nil, errors.Join(err, lifeline.Close(), os.Remove(d.Path))
	}
	return d, nil
}

// Remove removes the folder with all that it holds.
func (d *Dir) Remove() error {
	err := os.RemoveAll(d.Path)
	_ = d.janitor.Process.Kill() // Someone else may have done so.
	_ = d.janitor.Wait()
	return errors.Join(err, d.lifeline.Close())
}
