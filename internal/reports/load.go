package reports

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// A Run is the stored results of one sweep, or of several that share no cell.
type Run struct {
	// Manifests has one entry for each folder, with a sweep's shards in order.
	Manifests []Manifest
	Trials    []Trial
	// Warnings says what is missing, left out or unlike the rest.
	Warnings []string

	gaps []string
}

// Gaps returns those of a run's warnings that say which planned trials it lacks.
func Gaps(run *Run) []string { return run.gaps }

// LoadRun reads result folders, finished or not, and merges them. A folder without
// results of its own stands for those directly inside it, such as shards.
//
// A trial that is stored twice counts once. Different scenarios may stand side
// by side, but it is an error if they share a cell, whose trials would be pooled.
func LoadRun(dirs ...string) (*Run, error) { return load(dirs, false) }

// PoolRuns is like [LoadRun], but for runs of one scenario with different seeds, whose
// trials it pools. The runs may also differ in their names and numbers of trials.
// Trials keep their numbers, so only its seed tells a trial from those of the other runs.
func PoolRuns(dirs ...string) (*Run, error) { return load(dirs, true) }

func load(dirs []string, pool bool) (*Run, error) {
	folders, err := resultFolders(dirs)
	if err != nil {
		return nil, err
	}
	var sweeps []sweep
	for _, folder := range folders {
		m, err := ReadManifest(folder)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(sweeps, func(s sweep) bool { return scenarioDifference(s[0], m) == "" }); i >= 0 {
			sweeps[i] = append(sweeps[i], m)
		} else {
			sweeps = append(sweeps, sweep{m})
		}
	}
	if pool {
		if err := cmp.Or(checkPool(sweeps), checkMergedCode(slices.Concat(sweeps...))); err != nil {
			return nil, err
		}
		// Resampling then gives the same intervals in whichever order the folders are named.
		slices.SortStableFunc(sweeps, func(a, b sweep) int { return cmp.Compare(a[0].Seed, b[0].Seed) })
	}
	merge := merger{cells: map[string]*storedCell{}, pool: pool}
	for i, s := range sweeps {
		if err := checkMergedCode(s); err != nil {
			return nil, err
		}
		s.sort()
		for _, m := range s {
			if err := merge.read(m, i); err != nil {
				return nil, err
			}
		}
		merge.warnOfMissingShards(s)
	}
	merge.warnOfMissingTrials()
	merge.warnOfMixtures(sweeps)
	return &merge.Run, nil
}

func checkPool(sweeps []sweep) error {
	for i, s := range sweeps {
		for _, earlier := range sweeps[:i] {
			a, b := earlier[0], s[0]
			if difference := scenarioDifference(a, b, "seed", "trials", "name"); difference != "" {
				return fmt.Errorf("cannot pool %s and %s, which differ in more than their seed: %s", a.Dir, b.Dir, difference)
			}
			if a.Seed == b.Seed {
				return fmt.Errorf("cannot pool %s and %s: both have the seed %d, so their trials are not independent", a.Dir, b.Dir, a.Seed)
			}
		}
	}
	return nil
}

func hasManifest(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestFile))
	return err == nil
}

func resultFolders(dirs []string) ([]string, error) {
	if len(dirs) == 0 {
		return nil, errors.New("no result folder was given")
	}
	var folders []string
	for _, dir := range dirs {
		if hasManifest(dir) {
			folders = append(folders, dir)
			continue
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("%s is not a result folder: %w", dir, errors.Unwrap(err))
		}
		before := len(folders)
		for _, entry := range entries {
			if inner := filepath.Join(dir, entry.Name()); hasManifest(inner) {
				folders = append(folders, inner)
			}
		}
		if len(folders) == before {
			return nil, fmt.Errorf("%s is not a result folder: neither it nor a folder in it has a %s", dir, manifestFile)
		}
	}
	return folders, nil
}

// fileEnd is how a file of trials ends.
type fileEnd struct {
	// size is the length of the file without a torn last line.
	size int64
	torn bool
	// unterminated says that the last trial is whole but for its newline.
	unterminated bool
}

// readTrials forgives only the damage that a kill can do: a last line cut short.
func readTrials(file *os.File, each func(Trial)) (fileEnd, error) {
	var end fileEnd
	reader := bufio.NewReaderSize(file, 1<<16)
	for number := 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return end, err
		}
		if len(bytes.TrimSpace(line)) > 0 {
			trial, err := parseTrial(line)
			if err != nil && last && !json.Valid(line) {
				end.torn = true
				return end, nil
			}
			if err != nil {
				return end, fmt.Errorf("%s:%d is damaged (%w): delete that line to use the rest", file.Name(), number, err)
			}
			each(trial)
			end.unterminated = last
		}
		end.size += int64(len(line))
		if last {
			return end, nil
		}
	}
}

func parseTrial(line []byte) (Trial, error) {
	var t Trial
	if err := json.Unmarshal(line, &t); err != nil {
		return t, err
	}
	switch {
	case t.Workload == "":
		return t, errors.New("it names no workload")
	case !slices.Contains([]Status{StatusOK, StatusTimeout, StatusViolation, StatusError}, t.Status):
		return t, fmt.Errorf("unknown status %.20q", t.Status)
	case t.Status == StatusOK && t.Latency != nil && *t.Latency < 0:
		return t, errors.New("its latency is negative")
	case t.Load != nil && len(t.Histogram.Values) != len(t.Histogram.Counts):
		return t, errors.New("its histogram has not one count for each value")
	case t.Flows != nil && !t.hasEqualSteps():
		return t, errors.New("its flows do not all have the same steps")
	case t.Graph != nil && !drawable(t.Graph):
		return t, errors.New("its graph has no edges, too many, or one to a router that it lacks")
	}
	t.upgrade()
	return t, nil
}
