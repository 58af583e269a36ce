package fault

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	longestLine = 4096
	// longestTime keeps sums of times from overflowing.
	longestTime = 20 * 365 * 24 * time.Hour
)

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
	string(node.FaultStop), string(node.FaultReset), string(node.FaultSkew),
}

// Actions lists the names of all actions.
func Actions() []string { return slices.Clone(actions) }

// Parse reads a line of the form AT ACTION TARGET.
func Parse(text string) (Fault, error) { return parse(text, true) }

// ParseNow reads a line for [Timeline.Inject]. Its time counts from now, and may be left out.
func ParseNow(text string) (Fault, error) { return parse(text, false) }

func parse(text string, scheduled bool) (Fault, error) {
	if len(text) > longestLine {
		return Fault{}, fmt.Errorf("a fault is longer than the limit of %d bytes", longestLine)
	}
	f := Fault{Text: strings.Join(strings.Fields(text), " ")}
	if err := f.parse(strings.Fields(strings.ToLower(text)), scheduled); err != nil {
		return Fault{}, fmt.Errorf("fault %q: %w", f.Text, err)
	}
	return f, nil
}

func (f *Fault) parse(words []string, scheduled bool) error {
	at, words := cutTime(words)
	words, period := cutClause(words, "every")
	words, length := cutClause(words, "for")
	words, end := cutClause(words, "until")
	repeats := period != nil
	switch {
	case len(words) == 0 && !scheduled:
		return errors.New("write it as ACTION TARGET, like 'crash 2' or 'partition 1|rest for 5s'")
	case len(words) == 0, scheduled && at == "" && !repeats:
		return errors.New("write it as AT ACTION TARGET, like '500ms crash leader' or 'elected+1s pause 2 for 500ms'")
	case !scheduled && agreementWord(at) != "":
		return errors.New("its time counts from now: leave it out, or give a delay like 500ms")
	}
	f.Action = node.FaultAction(words[0])
	if err := f.parseTimes(at, period, end); err != nil {
		return err
	}
	if at == "" && repeats {
		f.At, f.AfterAgreement = f.Every, scheduled
	}
	if end != nil && f.Until < f.At {
		return fmt.Errorf("it would end at %s, before it first happens at %s", f.Until, f.At)
	}
	if err := f.parseTargets(strings.Join(words[1:], " ")); err != nil {
		return err
	}
	if end != nil && !repeats && len(f.Roles()) == 0 {
		return errors.New("'until' ends a fault that repeats or waits for a role, as in 'every 3s crash random for 1s until 30s'. Give any other a length with 'for'")
	}
	if length != nil {
		return f.parseLength(*length)
	}
	return nil
}

// cutTime takes a time from the start of the words. It may hold spaces, as in "elected + 500 ms".
func cutTime(words []string) (text string, rest []string) {
	n := 0
	for n < len(words) && isPartOfTime(words[n]) {
		n++
	}
	return strings.Join(words[:n], " "), words[n:]
}

// cutClause takes out a keyword and the time that follows it, which is nil if there is no such word.
func cutClause(words []string, keyword string) (rest []string, text *string) {
	i := slices.Index(words, keyword)
	if i < 0 {
		return words, nil
	}
	value, after := cutTime(words[i+1:])
	if value == "" && len(after) > 0 {
		value, after = after[0], after[1:] // Its error then quotes it.
	}
	return slices.Concat(words[:i], after), &value
}

func parseSpan(what, text string) (time.Duration, error) {
	span, err := units.ParseDuration(text)
	switch {
	case err != nil:
		return 0, fmt.Errorf("its %s: %w", what, err)
	case span == 0:
		return 0, fmt.Errorf("its %s must be above zero", what)
	case span > longestTime:
		return 0, fmt.Errorf("its %s is longer than the limit of 20 years", what)
	}
	return span, nil
}

func (f *Fault) parseTimes(at string, period, end *string) (err error) {
	if at != "" {
		if err := f.parseTime(at); err != nil {
			return err
		}
	}
	if end != nil {
		f.Until, err = parseSpan("end", *end)
	}
	if period == nil || err != nil {
		return err
	}
	if f.Every, err = parseSpan("period", *period); err != nil {
		return err
	}
	if f.Every < shortestPeriod {
		return fmt.Errorf("its period must be at least %s", shortestPeriod)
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
	if f.At > longestTime {
		return errors.New("its time is later than the limit of 20 years")
	}
	return err
}

func (f *Fault) parseLength(text string) (err error) {
	switch f.Action {
	case node.FaultRestart, node.FaultResume, node.FaultHeal, node.FaultReset:
		return fmt.Errorf("a %s cannot be given a duration, since it leaves nothing to undo", f.Action)
	default:
	}
	f.For, err = parseSpan("duration", text)
	return err
}

func (f *Fault) parseTargets(text string) (err error) {
	if text, err = f.cutPort(text); err != nil {
		return err
	}
	switch f.Action {
	case node.FaultKill, node.FaultCrash, node.FaultStop, node.FaultRestart, node.FaultPause, node.FaultResume:
		f.Targets, err = parseTargets(text)
	case node.FaultSkew:
		err = f.parseSkew(text)
	case node.FaultReset:
		err = f.parseEnds(text)
		if f.OneWay {
			err = errors.New("a reset ends a connection at both ends, so it has no direction: write 1-2, or 1-3|4-7")
		}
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

func (f *Fault) cutPort(text string) (ends string, err error) {
	ends, number, found := strings.Cut(text+" ", " port ")
	if !found {
		return text, nil
	}
	if f.Action != node.FaultCut && f.Action != node.FaultReset {
		return "", errors.New("only a cut or a reset can name a port, as in 'cut 1>2 port 2380'")
	}
	number = strings.TrimSpace(number)
	port, err := strconv.ParseUint(number, 10, 16)
	if err != nil || port == 0 {
		return "", fmt.Errorf("%q is not a port: give one number from 1 to 65535", number)
	}
	f.Port = uint16(port)
	return ends, nil
}

func (f *Fault) parseSkew(text string) (err error) {
	sign := max(strings.LastIndex(text, " +"), strings.LastIndex(text, " -"))
	if sign < 0 {
		return errors.New("say how far the clock moves, with a sign, like 'skew 2 +500ms' or 'skew 2 -1h'")
	}
	if f.Skew, err = parseSpan("skew", text[sign+2:]); err != nil {
		return err
	}
	if text[sign+1] == '-' {
		f.Skew = -f.Skew
	}
	f.Targets, err = parseTargets(text[:sign])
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
