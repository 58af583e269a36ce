package sweep_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func (p *process) terminate() {
	p.t.Helper()
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		p.t.Fatal(err)
	}
}

func TestSIGTERMsLeaveAReportAndALastScrape(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := startRun(t, dir, "--workload ring --network sim --trials 1000000 --metrics-addr 127.0.0.1:0 --metrics-linger 1h --out out")
	p.awaitTrials("out", 100)
	p.await("the report's end, under repeated signals", func() bool {
		p.terminate()
		_, err := os.Stat(filepath.Join(dir, "out", "report.html"))
		return err == nil
	})
	p.await("the end of the process, under repeated signals", func() bool {
		p.terminate()
		response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\S+`).FindString(p.said()))
		if err == nil {
			response.Body.Close()
		}
		return err != nil
	})
	p.exits(130, "to finish")

	p = startRun(t, dir, "--resume --out out --metrics-addr 127.0.0.1:0 --metrics-linger 1h")
	p.await("the sweep's start", func() bool { return strings.Contains(p.said(), "resuming") })
	p.terminate()
	p.await("the sweep's end", func() bool { return strings.Contains(p.said(), "serving metrics for another 1h") })
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\S+`).FindString(p.said()))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !regexp.MustCompile(`(?m)state="interrupted".*\} 1$`).Match(page) {
		t.Errorf("the last scrape does not show the interruption:\n%s", page)
	}
}

func TestDryRunHeedsASignalWhileItIsBusy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A pipe that stays empty stands for any long step.
	pipe := filepath.Join(dir, "s.yaml")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	p := startRun(t, dir, "s.yaml --dry-run")
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	p.terminate()
	if p.exits(130, ""); p.said() != "" {
		t.Errorf("it did not stop by itself: %s", p.said())
	}
}
