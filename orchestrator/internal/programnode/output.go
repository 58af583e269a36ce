package programnode

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/orchestrator/internal/lines"
)

// longestOutputLine is generous, since a line that is broken could lose a part of a figure.
const longestOutputLine = 4 << 20

// openOutput sends the command's output to its log, and searches it for
// readiness and figures.
func (r *runtime) openOutput() (err error) {
	if r.host.Program.DirectOutput {
		return nil
	}
	var searches []func(line []byte)
	if probe := r.role.Ready; probe != nil && probe.Log != "" {
		pattern := regexp.MustCompile(probe.Log) // The scenario's reader has compiled it.
		searches = append(searches, func(line []byte) {
			if !r.ready.Load() && pattern.Match(line) {
				r.queue(program.Event{Kind: program.Ready})
			}
		})
	}
	for _, figure := range r.role.Figures {
		if figure.Regex == "" {
			continue
		}
		reader := program.NewFigureReader(figure)
		searches = append(searches, func(line []byte) {
			event, found := reader.Read(line)
			if found {
				r.queue(event)
			}
		})
	}
	// These set the colour, or move the cursor.
	escapes := regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)`)
	take := func(line []byte) {
		r.log.Add(line)
		if err := r.log.Err(); err != nil {
			r.queue(program.Event{Kind: program.Malformed, Text: err.Error()})
		}
		if len(searches) > 0 && len(line) == longestOutputLine {
			r.queue(program.Event{Kind: program.Malformed, Text: fmt.Sprintf("printed a line of over %d MiB, which is too long to search", longestOutputLine>>20)})
		}
		if bytes.IndexByte(line, '\x1b') >= 0 {
			line = escapes.ReplaceAll(line, nil)
		}
		for _, search := range searches {
			search(line)
		}
	}
	r.output, r.stdout, err = lines.Open(r.machine, lines.Reader{Longest: longestOutputLine, Progress: true, Take: take, Flush: r.host.Flush})
	r.stderr = r.stdout
	return err
}

func (r *runtime) openEvents() error {
	pipe, err := r.machine.Events()
	if err != nil {
		return err
	}
	number := 0
	take := func(line []byte) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			return
		}
		event, err := program.ParseEvent(line, r.born, r.host.Clock.Now())
		if len(line) == lines.Usual {
			err = fmt.Errorf("it is longer than the limit of %d KiB", lines.Usual>>10)
		}
		if err != nil {
			event = program.Event{Kind: program.Malformed, Text: fmt.Sprintf("wrote a malformed event on line %d (%v): %.200q", number, err, line)}
		}
		r.queue(event)
	}
	r.events = lines.Follow(pipe, lines.Reader{Longest: lines.Usual, Take: take, Flush: r.host.Flush})
	return nil
}
