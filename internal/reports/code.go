package reports

import (
	"fmt"
	"slices"
)

// A CodeFile is a program that a run's trials ran, or a file that it reads.
type CodeFile struct {
	// Workload is empty for the executable that ran the sweep.
	Workload string `json:"workload,omitempty"`
	// Name is as a command has it, so that it is the same in a copy of the folder.
	Name string `json:"name"`
	// Digest changes with the file's content.
	Digest string `json:"digest"`
}

func (f CodeFile) String() string {
	if f.Workload == "" {
		return f.Name
	}
	return fmt.Sprintf("%s of %s", f.Name, f.Workload)
}

func (f CodeFile) sameName(other CodeFile) bool {
	return f.Workload == other.Workload && f.Name == other.Name
}

// checkSameCode refuses to add trials of edited code to a folder.
func checkSameCode(stored, now Manifest) error {
	for _, file := range stored.Code {
		if slices.Contains(now.Code, file) {
			continue
		}
		problem := "is missing here"
		if slices.ContainsFunc(now.Code, file.sameName) {
			problem = "has changed"
		}
		return fmt.Errorf("cannot resume %s, since its trials ran other code: %s %s. Restore it, or choose another --out", stored.Dir, file, problem)
	}
	return nil
}

// checkMergedCode refuses to take folders that ran different code for parts of one
// measurement. A shard lists only the files of its own cells.
func checkMergedCode(parts []Manifest) error {
	type source struct{ digest, dir string }
	seen := map[CodeFile]source{}
	for _, m := range parts {
		for _, file := range m.Code {
			name := CodeFile{Workload: file.Workload, Name: file.Name}
			other, known := seen[name]
			if known && other.digest != file.Digest {
				return fmt.Errorf("%s and %s ran different code (%s differs), so they cannot be merged: run one again, report each alone, or use compare",
					other.dir, m.Dir, file)
			}
			seen[name] = source{file.Digest, m.Dir}
		}
	}
	return nil
}

// ForgetFile takes a file out of the manifest's code, once it has proved to be an output.
func (w *Writer) ForgetFile(file CodeFile) error {
	m, err := ReadManifest(w.dir)
	if err != nil {
		return err
	}
	m.Code = slices.DeleteFunc(m.Code, file.sameName)
	return w.saveManifest(m)
}
