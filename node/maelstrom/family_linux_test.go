package maelstrom_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/reports"
)

// Each node leaves a daemon behind, which holds a pipe open for as long as it lives.
func TestFaultsCoverEveryDescendant(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	daemon := fmt.Sprintf("bin=(exec >'%s'; echo started; setsid sleep 100 &); ", path)
	report := setting{}.run(t, specOf(t, "echo", 3, strings.Replace(goNode("echo", "correct"), "bin=", daemon, 1),
		"op-timeout=2s", "0s crash 1", "0s pause 2", "0s restart 3"))
	trialtest.Expect(t, report, reports.StatusOK)
	if report.Extra["ops_unknown"] == 0 || report.Extra["ops_failed"] != 0 {
		t.Errorf("the clients of a dead node gave the figures %v", report.Extra)
	}
	if err := pipe.SetReadDeadline(time.Now().Add(30 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if text, err := io.ReadAll(pipe); err != nil || strings.Count(string(text), "started") != 4 {
		t.Errorf("the daemons wrote %q, and then: %v", text, err)
	}
}

func TestCPUTimeCoversTheChild(t *testing.T) {
	t.Parallel()
	// The shell works until it has run for half a second, which /proc gives in hundredths.
	work := `read line; while read -r stat </proc/$$/stat; set -- $stat; [ $((${14} + ${15})) -lt 50 ]; do :; done; `
	answer := `echo '{"src":"n0","dest":"c1","body":{"type":"generate_ok","id":1,"in_reply_to":1}}'; read line`
	report := setting{}.run(t, specOf(t, "unique-ids", 1, "bin="+greeted+work+answer, "op-rate=5"))
	if trialtest.Expect(t, report, reports.StatusOK); report.Host.CPU == nil {
		t.Skip("this kernel keeps no scheduler statistics")
	}
	if *report.Host.CPU < 400*time.Millisecond {
		t.Errorf("the nodes ran for %s, but the child alone ran for 500ms", report.Host.CPU)
	}
}
