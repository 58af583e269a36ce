package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/bench/internal/sweep"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

const (
	// logEvery is the least time between lines of progress in a log.
	logEvery = 10 * time.Second
	// failuresShown bounds the failed trials that are named as they happen, each the first of its kind.
	failuresShown = 20
)

// A progress is a bar on a terminal, and a line now and then anywhere else. It
// draws only between trials, so that it never competes with one.
type progress struct {
	out     io.Writer
	session *sweep.Session
	bar     *progressbar.ProgressBar
	logged  time.Time
	// named holds the kinds of failure that each cell has shown.
	named map[string]bool
}

func newProgress(out io.Writer, session *sweep.Session) *progress {
	p := &progress{out: out, session: session, logged: time.Now(), named: map[string]bool{}}
	if session.Guide != nil {
		return p // A search names its own steps, and cannot tell how many are left.
	}
	if session.Stored > 0 {
		fmt.Fprintf(out, "resuming after %d of %d trials\n", session.Stored, session.Planned)
	}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && session.Stored < session.Planned {
		p.bar = progressbar.NewOptions(session.Planned-session.Stored,
			progressbar.OptionSetWriter(out), progressbar.OptionSetDescription("trials"), progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(30), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
	}
	return p
}

func (p *progress) observe(cell scenario.Cell, t reports.Trial) {
	if t.Status != reports.StatusOK {
		p.nameFailure(cell, t)
	}
	switch {
	case t.Number < 0 || p.session.Guide != nil:
	case p.bar != nil:
		_ = p.bar.Add(1) // a broken terminal must not stop the sweep
	case time.Since(p.logged) >= logEvery:
		p.logged = time.Now()
		fmt.Fprintf(p.out, "%d/%d trials\n", p.session.Stored, p.session.Planned)
	}
}

func (p *progress) nameFailure(cell scenario.Cell, t reports.Trial) {
	kind := fmt.Sprint(cell.Index, summary.KindOfFailure(&t))
	if p.named[kind] || len(p.named) == failuresShown {
		return
	}
	p.named[kind] = true
	which := fmt.Sprintf("trial %d", t.Number)
	if t.Number < 0 {
		which = "warm-up"
	}
	p.finish()
	fmt.Fprintf(p.out, "%s, %s: %s: %s\n", cell, which, t.Status, summary.Cause(&t))
}

func (p *progress) say(line string) {
	p.finish()
	fmt.Fprintln(p.out, line)
}

// finish clears the bar from its line.
func (p *progress) finish() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
