// Package fault reads fault schedules, and keeps track of what they have done
// to a cluster.
package fault

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

// A Fault is one line of a schedule.
type Fault struct {
	// Text is the line as written, with its spaces tidied.
	Text string
	// At counts from the trial's start, or from the first agreement.
	At             time.Duration
	AfterAgreement bool
	Action         node.FaultAction
	// Targets holds the nodes of a kill, crash, restart, pause or resume, the
	// sides of a partition, or the two ends of a cut or link.
	Targets []Target
	// OneWay limits a cut or link to packets from the first target to the second.
	OneWay bool
	// Settings are what a link fault changes.
	Settings []link.Setting
	// For, if set, undoes a pause, partition, cut or link that much later.
	For time.Duration
}

// Change returns the settings that a link fault makes, on an otherwise perfect link.
func (f Fault) Change() (change link.Model) {
	for _, s := range f.Settings {
		_ = change.Set(s.Key, s.Value) // Parse has tried it.
	}
	return change
}

const longestLine = 4096

// agreementWords both name the moment at which the nodes first agree, or are all ready.
var agreementWords = []string{"elected", "ready"}

// agreementWord returns the one of [agreementWords] that text starts with, if any.
func agreementWord(text string) string {
	for _, word := range agreementWords {
		if strings.HasPrefix(text, word) {
			return word
		}
	}
	return ""
}

var actions = []string{
	string(node.FaultKill), string(node.FaultCrash), string(node.FaultRestart),
	string(node.FaultPause), string(node.FaultResume), string(node.FaultPartition),
	string(node.FaultCut), string(node.FaultHeal), string(node.FaultLink),
}

// Parse reads a line of the form AT ACTION TARGET.
func Parse(text string) (Fault, error) {
	if len(text) > longestLine {
		return Fault{}, fmt.Errorf("a fault is longer than the limit of %d bytes", longestLine)
	}
	f := Fault{Text: strings.Join(strings.Fields(text), " ")}
	if err := f.parse(strings.Fields(strings.ToLower(text))); err != nil {
		return Fault{}, fmt.Errorf("fault %q: %w", f.Text, err)
	}
	return f, nil
}

func (f *Fault) parse(words []string) error {
	// The time may hold spaces, as in "elected + 500 ms".
	verb := 0
	for verb < len(words) && isPartOfTime(words[verb]) {
		verb++
	}
	if verb == 0 || verb == len(words) {
		return errors.New("write it as AT ACTION TARGET, like '500ms crash leader' or 'elected+1s pause 2 for 500ms'")
	}
	if err := f.parseTime(strings.Join(words[:verb], " ")); err != nil {
		return err
	}
	f.Action = node.FaultAction(words[verb])
	rest, length, timed := strings.Cut(" "+strings.Join(words[verb+1:], " ")+" ", " for ")
	if err := f.parseTargets(strings.TrimSpace(rest)); err != nil {
		return err
	}
	if timed {
		return f.parseLength(strings.TrimSpace(length))
	}
	return nil
}

func isPartOfTime(word string) bool {
	_, notUnit := time.ParseDuration("1" + word)
	return notUnit == nil || agreementWord(word) != "" || strings.ContainsAny(word[:1], "+-.0123456789")
}

func (f *Fault) parseTime(text string) (err error) {
	if word := agreementWord(text); word != "" {
		if text, f.AfterAgreement = text[len(word):], true; text == "" {
			return nil
		}
		var plus bool
		if text, plus = strings.CutPrefix(strings.TrimSpace(text), "+"); !plus {
			return fmt.Errorf("write a time after the first election, or after all nodes are ready, like %s+500ms", word)
		}
	}
	f.At, err = units.ParseDuration(text)
	return err
}

func (f *Fault) parseLength(text string) (err error) {
	switch f.Action {
	case node.FaultPause, node.FaultPartition, node.FaultCut, node.FaultLink:
	default:
		return fmt.Errorf("a %s cannot be given a duration: 'for' applies only to pause, partition, cut and link", f.Action)
	}
	if f.For, err = units.ParseDuration(text); err == nil && f.For == 0 {
		return errors.New("its duration must be above zero")
	}
	return err
}

func (f *Fault) parseTargets(text string) (err error) {
	switch f.Action {
	case node.FaultKill, node.FaultCrash, node.FaultRestart, node.FaultPause, node.FaultResume:
		f.Targets, err = parseTargets(text)
	case node.FaultPartition:
		f.Targets, err = parseTargets(strings.Split(text, "|")...)
	case node.FaultCut:
		err = f.parseEnds(text)
	case node.FaultLink:
		err = f.parseLink(text)
	case node.FaultHeal:
		if text != "" {
			err = errors.New("heal takes no target: it restores every link")
		}
	default:
		err = suggest.Unknown("action", string(f.Action), actions)
	}
	return err
}

// parseEnds reads A>B (one way), A|B (both ways) or the pair 1-2.
func (f *Fault) parseEnds(text string) (err error) {
	text = strings.Replace(text, "->", ">", 1)
	if text == string(All) {
		text = "all|all"
	}
	for _, separator := range []string{">", "|", "-"} {
		if ends := strings.Split(text, separator); len(ends) == 2 {
			f.OneWay = separator == ">"
			f.Targets, err = parseTargets(ends...)
			return err
		}
	}
	return fmt.Errorf("%q does not name links: write 1-2 for a pair, 1-3|4-7 for both ways between two sets, or 1>2 for one way", text)
}

func (f *Fault) parseLink(text string) error {
	// Each "=" has a key just before it; what precedes that key is the previous
	// value or, at first, the ends. So values may hold spaces.
	parts := strings.Split(text, "=")
	if len(parts) == 1 {
		return errors.New("say what changes, like 'link 1-2 delay=80ms loss=5%'")
	}
	var values, keys []string
	for _, part := range parts[:len(parts)-1] {
		part = strings.TrimSpace(part)
		space := strings.LastIndexByte(part, ' ') + 1
		values, keys = append(values, strings.TrimSpace(part[:space])), append(keys, part[space:])
	}
	values = append(values, strings.TrimSpace(parts[len(parts)-1]))
	var model link.Model
	for i, key := range keys {
		value := values[i+1]
		if err := model.Set(key, value); err != nil {
			return err
		}
		if key == "rate-trace" {
			value = f.fileAsWritten(value)
		}
		f.Settings = append(f.Settings, link.Setting{Key: key, Value: value})
	}
	if err := model.Check(link.MinMTU); err != nil {
		return err
	}
	return f.parseEnds(values[0])
}

// fileAsWritten gives the name of a trace file its case back.
func (f *Fault) fileAsWritten(name string) string {
	if written := regexp.MustCompile(`(?i)rate-trace ?= ?(` + regexp.QuoteMeta(name) + `)`).FindStringSubmatch(f.Text); written != nil {
		return written[1]
	}
	return name
}
