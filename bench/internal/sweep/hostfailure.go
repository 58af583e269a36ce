package sweep

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/lossybench/lossybench/internal/base/hostmem"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/reports"
)

// probeBytes is a block, which a file system cannot keep in the file's own record.
const probeBytes = 4096

// shortage says what the host lacked, if a message shows that. It goes by the system's
// own words, since a node, a worker and a user's program can all pass on only text.
func shortage(message string) string {
	for _, known := range []struct{ words, lack string }{
		{`no space left on device|disk quota exceeded|file too large|file size limit exceeded`, "the disk is full"},
		{`too many open files`, "the host is out of file descriptors (see ulimit -n)"},
		{`cannot allocate memory|out of memory`, "the host is out of memory"},
		{`(fork|pthread_create).*resource temporarily unavailable|cannot fork|failed to create new os thread|newosproc`, "the host is out of processes (see ulimit -u)"},
	} {
		if regexp.MustCompile(known.words).MatchString(strings.ToLower(message)) {
			return known.lack
		}
	}
	return ""
}

// explainShortage starts an error with what the host lacked, if anything.
func explainShortage(err error) error {
	if err == nil {
		return nil
	}
	lack := shortage(err.Error())
	if lack == "" || strings.Contains(err.Error(), lack) {
		return err
	}
	return fmt.Errorf("%s: %w", lack, err)
}

// hostFailure finds a failure of the host that may have spoilt a trial.
// It must come before the trial's temporary files are removed.
func (r *Runner) hostFailure(spec trial.Spec, report trial.Report) error {
	ok := report.Status == reports.StatusOK
	if !ok && shortage(report.Error) != "" {
		return errors.New(report.Error)
	}
	if !ok && hostmem.Kills() > r.memoryKills {
		return fmt.Errorf("the system was out of memory, and killed a process: %s", report.Error)
	}
	if !ok || spec.Roles().StartProcesses() {
		return checkRoom(os.TempDir())
	}
	return nil
}

// checkLogs finds what may have cut the logs in a folder. Nodes write them
// directly, and what they print with ignores errors.
func checkLogs(dir string) error {
	entries, _ := os.ReadDir(dir) // Without a folder, no log was cut.
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) // Only bad arguments fail.
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() && uint64(info.Size()) >= limit.Cur {
			return &fs.PathError{Op: "write", Path: filepath.Join(dir, entry.Name()), Err: syscall.EFBIG}
		}
	}
	return checkRoom(dir)
}

// checkRoom tries a write, which unlike statfs also meets a quota.
func checkRoom(dir string) error {
	probe, err := os.CreateTemp(dir, ".lossybench-")
	if err == nil {
		_, err = probe.Write(make([]byte, probeBytes))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT} {
		if errors.Is(err, full) {
			return fmt.Errorf("%s: %w", dir, full)
		}
	}
	return nil
}
