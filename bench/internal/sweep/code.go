package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime/debug"
	"slices"

	"github.com/lossybench/lossybench/bench/internal/codefiles"
	"github.com/lossybench/lossybench/internal/reports"
)

// A commandFile is a file that a workload's commands name.
type commandFile struct {
	workload string
	codefiles.File
}

func (f commandFile) record() reports.CodeFile {
	return reports.CodeFile{Workload: f.workload, Name: f.Name, Digest: f.Digest}
}

// describeCode finds the files of the sweep's commands, and lists them with this executable.
func (s *Session) describeCode() ([]reports.CodeFile, error) {
	executable, err := describeExecutable()
	if err != nil {
		return nil, fmt.Errorf("cannot tell which code is running: %w", err)
	}
	code := []reports.CodeFile{executable}
	for _, workload := range s.withCommands {
		for _, file := range s.filesOf(workload) {
			s.commandFiles = append(s.commandFiles, commandFile{workload, file})
			code = append(code, commandFile{workload, file}.record())
		}
	}
	return code, nil
}

// describeExecutable takes all releases of the plain command for the same code, since
// the manifest has their versions. Any other build may hold the user's own.
func describeExecutable() (reports.CodeFile, error) {
	executable := reports.CodeFile{Name: "the executable", Digest: "release"}
	info, _ := debug.ReadBuildInfo()
	plain := cmp.Or(info, &debug.BuildInfo{}).Path == module+"/bench/cmd/lossybench"
	if plain && regexp.MustCompile(`^v\d+\.\d+\.\d+$`).MatchString(Version()) {
		return executable, nil
	}
	path, err := os.Executable()
	if err != nil {
		return executable, err
	}
	file, err := codefiles.Read(executable.Name, path)
	executable.Digest = file.Digest
	return executable, err
}

// filesOf takes any parameter for a command, as bin is for a Maelstrom node.
func (s *Sweep) filesOf(workload string) []codefiles.File {
	var finder codefiles.Finder
	values := map[string]bool{}
	for _, c := range s.Cells {
		if c.Workload.Name != workload {
			continue
		}
		if finder.Dir == "" {
			for _, r := range c.Programs() {
				finder.Dir = cmp.Or(finder.Dir, r.Dir)
			}
			for _, command := range c.Programs().Commands() {
				finder.Words(command...)
			}
		}
		params := c.Record().Params
		for _, param := range c.Workload.Params {
			values[params[param.Name]] = true
		}
	}
	for _, value := range slices.Sorted(maps.Keys(values)) {
		finder.Words(value)
	}
	return finder.Files
}

// checkCode refuses a trial that may have run edited code. Any other file that has
// been written must be the commands' output.
func (s *Session) checkCode() error {
	var kept []commandFile
	for _, file := range s.commandFiles {
		switch {
		case !file.Touched():
			kept = append(kept, file)
		case file.Code:
			now, err := file.Reread()
			if err != nil || now.Digest != file.Digest {
				return fmt.Errorf("%s changed during the run, so the latest trial is not stored: restore it and add --resume, or start a new run", file.record())
			}
			kept = append(kept, commandFile{file.workload, now})
		default:
			if err := s.writer.ForgetFile(file.record()); err != nil {
				return err
			}
		}
	}
	s.commandFiles = kept
	return nil
}
