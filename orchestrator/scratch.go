package orchestrator

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/lossybench/lossybench/internal/base/tempdir"
)

// A scratch holds the nodes' own folders.
type scratch struct{ *tempdir.Dir }

func newScratch() (*scratch, error) {
	dir, err := tempdir.New("lossybench-")
	if err != nil {
		return nil, err
	}
	return &scratch{dir}, nil
}

// keep moves the nodes' folders that hold anything into another, which is as private as this one.
func (s *scratch) keep(target string) error {
	entries, err := os.ReadDir(s.Path)
	if err != nil {
		return err
	}
	var folders []string
	for _, entry := range entries {
		path := filepath.Join(s.Path, entry.Name())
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
