package reports

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A Writer adds to a result folder, which no other run can use until it is
// closed or its process ends. It is for one goroutine.
type Writer struct {
	dir    string
	trials *os.File
	// size is the length of the whole lines in trials.
	size int64
}

// Create starts a result folder, making it if need be. It refuses one that
// already holds results, or other files that a run would write over.
func Create(dir string, m Manifest) (*Writer, error) {
	w, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	if err := w.begin(m); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Resume reopens a result folder and returns the trials that it holds, having
// cut off a line that a killed run left unfinished. It refuses a folder of
// another scenario, and starts one that has no results yet. A manifest with more
// trials than the folder's extends the run.
func Resume(dir string, m Manifest) (*Writer, []Trial, error) {
	w, err := lockFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	done, err := w.resume(m)
	if err != nil {
		return nil, nil, errors.Join(err, w.Close())
	}
	return w, done, nil
}

func lockFolder(dir string) (*Writer, error) {
	if err := refuseForeignFiles(dir); err != nil {
		return nil, err
	}
	w := &Writer{dir: dir}
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		w.trials, err = os.OpenFile(filepath.Join(dir, trialsFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	}
	if err != nil {
		return nil, w.explain(err)
	}
	// Any other failure is a file system without locks, as on some clusters.
	if err := w.flock(syscall.LOCK_EX | syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("%s is in use by another run: give each run its own --out", dir), w.trials.Close())
	}
	return w, nil
}

// refuseForeignFiles protects what has the name of a run's output in a folder
// that no run has made.
func refuseForeignFiles(dir string) error {
	for _, name := range []string{"report.html", "metrics.prom", tracesDir, "perfetto", "pcap", "qlog", "profiles", "histories"} {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err != nil || hasManifest(dir) {
			continue
		}
		if entries, err := os.ReadDir(path); err != nil || len(entries) > 0 {
			return fmt.Errorf("%s is not a result folder, and a run would write over its %s: choose another --out, or move %s", dir, name, path)
		}
	}
	return nil
}

func (w *Writer) flock(how int) error { return syscall.Flock(int(w.trials.Fd()), how) }

func (w *Writer) begin(m Manifest) error {
	info, err := w.trials.Stat()
	if err != nil {
		return err
	}
	if hasManifest(w.dir) || info.Size() > 0 {
		return fmt.Errorf("%s already holds results: choose another --out, or add --resume to finish that run", w.dir)
	}
	m.Format = Format
	return w.saveManifest(m)
}

func (w *Writer) resume(m Manifest) ([]Trial, error) {
	stored, err := ReadManifest(w.dir)
	if errors.Is(err, fs.ErrNotExist) {
		if info, statErr := w.trials.Stat(); statErr == nil && info.Size() == 0 {
			return nil, w.begin(m)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot resume: %w", err)
	}
	if difference := planDifference(stored, m); difference != "" {
		return nil, fmt.Errorf("cannot resume %s, which holds a different scenario: %s", w.dir, difference)
	}
	if m.Trials < stored.Trials {
		return nil, fmt.Errorf("cannot resume %s with %d trials in each cell, since it was planned with %d: --trials can only extend a run", w.dir, m.Trials, stored.Trials)
	}
	extended := m.Trials > stored.Trials
	stored.Trials, stored.Scenario = m.Trials, m.Scenario
	var done []Trial
	end, err := readTrials(w.trials, func(t Trial) { done = append(done, t) })
	if err != nil {
		return nil, fmt.Errorf("cannot resume: %w", err)
	}
	if len(done) == 0 || stored.Code == nil {
		stored.Code = m.Code
	}
	if err := checkSameCode(stored, m); err != nil {
		return nil, err
	}
	w.size = end.size
	if err := w.trials.Truncate(w.size); err != nil {
		return nil, w.explain(err)
	}
	if end.unterminated {
		if err := w.writeLine(nil); err != nil {
			return nil, err
		}
	}
	if !extended && stored.Search == nil && len(done) >= stored.Trials*len(stored.Cells) {
		return done, nil // this host will measure nothing, so it goes unrecorded
	}
	stored.Resumed = append(stored.Resumed, Resumption{Started: m.Started, Version: m.Version, Host: m.Host})
	return done, w.saveManifest(stored)
}

// planDifference is like scenarioDifference, but also holds both to the same
// shard and cells, which a change of backend or of a default would alter.
func planDifference(stored, asked Manifest) string {
	difference := cmp.Or(searchDifference(stored.Search, asked.Search), scenarioDifference(stored, asked, "trials"))
	if difference != "" {
		return difference
	}
	if stored.shardName() != asked.shardName() {
		return fmt.Sprintf("it is shard %s, not %s", stored.shardName(), asked.shardName())
	}
	if len(stored.Cells) != len(asked.Cells) {
		return fmt.Sprintf("it has %d cells, not %d", len(stored.Cells), len(asked.Cells))
	}
	for i, cell := range stored.Cells {
		if other := asked.Cells[i]; cell.Network != other.Network {
			return fmt.Sprintf("it ran on the %s network, not %s", cell.Network, other.Network)
		} else if cell.Key() != other.Key() {
			return fmt.Sprintf("it has the cell %s in place of %s", cell.Key(), other.Key())
		}
	}
	return ""
}

func (w *Writer) saveManifest(m Manifest) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding the manifest: %w", err)
	}
	return w.explain(replaceFile(filepath.Join(w.dir, manifestFile), append(data, '\n')))
}

// Append stores a trial at once, so that it outlives a kill of this process.
func (w *Writer) Append(t Trial) error {
	// Scripts index these, so they are never null.
	if t.Params == nil {
		t.Params = map[string]string{}
	}
	if t.Messages == nil {
		t.Messages = map[string]int64{}
	}
	line, err := json.Marshal(t)
	if err != nil {
		return fmt.Errorf("encoding trial %d of %s: %w", t.Number, t.Workload, err)
	}
	return w.writeLine(line)
}

func (w *Writer) writeLine(line []byte) error {
	n, err := w.trials.Write(slices.Concat(line, []byte{'\n'}))
	if err != nil {
		// Half a line would spoil the next one. If it stays, Resume cuts it off.
		_ = w.trials.Truncate(w.size)
		return w.explain(err)
	}
	w.size += int64(n)
	return nil
}

// Close flushes the trials to the disk and frees the folder.
func (w *Writer) Close() error {
	err := w.trials.Sync()
	// A child between fork and exec shares the lock, so closing alone may not free it.
	_ = w.flock(syscall.LOCK_UN)
	return w.explain(errors.Join(err, w.trials.Close()))
}

func (w *Writer) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return fmt.Errorf("the disk is full (%w): the trials already in %s are safe; free some space and add --resume", err, w.dir)
	default:
		return fmt.Errorf("cannot write results to %s: %w", w.dir, err)
	}
}

// replaceFile writes a file so that readers see all of it or none.
func replaceFile(path string, data []byte) error {
	partial := path + ".partial"
	err := os.WriteFile(partial, data, 0o666)
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial)
	}
	return err
}
