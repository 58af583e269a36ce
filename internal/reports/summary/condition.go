package summary

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/reports"
)

// A Condition compares one figure of a trial with a limit, as in "p99 < 300ms".
type Condition struct {
	// Text is the condition as it was written, with one space on each side of the operator.
	Text     string
	Metric   Metric
	operator string
	limit    float64
}

var (
	conditionForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^<>=!]+)(<=|>=|==|<|>|=)([^<>=!]+)$`) })
	numberAndUnit = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?) ?(.*)$`)
	})
)

// ParseCondition reads a condition on a built-in figure, or on one of those declared.
func ParseCondition(text string, declared []reports.Metric) (Condition, error) {
	plain := strings.NewReplacer("≤", "<=", "≥", ">=").Replace(strings.Join(strings.Fields(text), " "))
	match := conditionForm().FindStringSubmatch(plain)
	if match == nil {
		return Condition{}, fmt.Errorf("%.80q is not a condition: write a figure, one of < <= == >= > and a limit, in quotes, as in 'p99 < 300ms'", text)
	}
	name, limit := strings.TrimSpace(match[1]), strings.TrimSpace(match[3])
	c := Condition{Text: name + " " + match[2] + " " + limit, operator: match[2]}
	var err error
	c.Metric, err = lookUpForCondition(name, declared)
	if err == nil {
		c.limit, err = c.Metric.parseLimit(limit)
	}
	if err != nil {
		return Condition{}, fmt.Errorf("%.80q: %w", text, err)
	}
	return c, nil
}

// parseLimit reads a value of the metric, and refuses a unit that the metric does not have.
func (m Metric) parseLimit(text string) (float64, error) {
	if m.Unit() == Seconds {
		limit, err := units.ParseDuration(text)
		return limit.Seconds(), err
	}
	if m.isMark() {
		mark, err := strconv.ParseBool(text)
		if err != nil {
			return 0, fmt.Errorf("%s is true or false, as in '%[1]s == false'", m)
		}
		limit, _ := markValue(&mark)
		return limit, nil
	}
	if m.Unit() == BitRate {
		limit, err := units.ParseRate(text)
		return float64(limit), err
	}
	match := numberAndUnit().FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%.60q is not a number", text)
	}
	number, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		return 0, fmt.Errorf("%.60q is too large", text)
	}
	scale, known := m.scaleOf(match[2])
	if !known {
		return 0, fmt.Errorf("%s is not measured in %.20q: write %s", m, match[2], m.spelling())
	}
	if m.Unit() == Share && number*scale > 1 {
		return 0, fmt.Errorf("%s is at most 1: write a share such as 0.9 or 90%%", m)
	}
	// Twelve digits undo the rounding of the product, so that 1.1k is 1100.
	if scale != 1 {
		number, _ = strconv.ParseFloat(strconv.FormatFloat(number*scale, 'g', 12, 64), 64)
	}
	return number, nil
}

// scaleOf is the size of a unit in the metric's own.
func (m Metric) scaleOf(unit string) (scale float64, known bool) {
	if m.Unit() == PerSecond {
		unit = strings.TrimSuffix(unit, "/s")
	}
	if unit == "" || unit == m.own.Unit {
		return 1, true
	}
	if m.Unit() == Share {
		return 0.01, unit == "%"
	}
	if m.IsOwn() {
		scales, known := units.Scales(unit, m.own.Unit)
		return float64(scales[unit]) / float64(scales[m.own.Unit]), known
	}
	if (m == Bytes || m == ByteThroughput) && strings.HasSuffix(unit, "B") {
		bytes, err := units.ParseBytes("1" + unit)
		return float64(bytes), err == nil
	}
	scale, known = map[string]float64{"k": 1e3, "M": 1e6, "G": 1e9}[unit]
	return scale, known
}

func (m Metric) spelling() string {
	switch {
	case m == Bytes:
		return "a size, such as 64kB"
	case m == ByteThroughput:
		return "bytes a second, such as 1MB/s"
	case m.Unit() == PerSecond:
		return "a rate, such as 500/s"
	case m.own.Unit != "":
		return "a number of " + m.own.Unit
	default:
		return "a plain number, such as 3 or 0.99"
	}
}

// Value is the figure that is judged. A trial that failed has none.
func (c Condition) Value(t *reports.Trial) (value float64, ok bool) {
	if t.Status != reports.StatusOK {
		return 0, false
	}
	return c.Metric.Of(t)
}

// Holds is false for a trial that failed, or that lacks the figure.
func (c Condition) Holds(t *reports.Trial) bool {
	measured, ok := c.Value(t)
	// Times are compared in whole nanoseconds, which are exact.
	value, limit := c.Metric.Unit().Stored(measured), c.Metric.Unit().Stored(c.limit)
	return ok && (value < limit && strings.Contains(c.operator, "<") ||
		value > limit && strings.Contains(c.operator, ">") ||
		value == limit && strings.Contains(c.operator, "="))
}

// Distance is how far a trial's figure is from the limit, and -1 if it has none.
func (c Condition) Distance(t *reports.Trial) float64 {
	value, ok := c.Value(t)
	if !ok {
		return -1
	}
	return math.Abs(value - c.limit)
}

// Unmet lists the conditions that do not hold for a trial.
func Unmet(conditions []Condition, t *reports.Trial) (unmet []string) {
	for _, c := range conditions {
		if !c.Holds(t) {
			unmet = append(unmet, c.Text)
		}
	}
	return unmet
}

// Explain says what a trial had in place of what the condition asks.
func (c Condition) Explain(t *reports.Trial) string {
	value, ok := c.Value(t)
	switch {
	case t.Status != reports.StatusOK:
		return "its status was " + string(t.Status)
	case !ok && c.Metric.IsPercentile() && t.Load != nil:
		return fmt.Sprintf("it had fewer than the %d operations that %s needs", c.Metric.SamplesNeeded(), c.Metric)
	case !ok:
		return fmt.Sprintf("it did not measure %s", c.Metric)
	case c.Metric.isMark():
		return fmt.Sprintf("%s was %t", c.Metric, value == 1)
	default:
		return fmt.Sprintf("%s was %s", c.Metric, c.Metric.Format(value))
	}
}

// ConditionsOf reads a manifest's conditions. One on a figure that this release does not know keeps its text.
func ConditionsOf(m reports.Manifest) []Condition {
	var all []Condition
	for _, text := range m.Expect {
		c, err := ParseCondition(text, m.Metrics)
		if err != nil {
			c = Condition{Text: text, Metric: Own(reports.Metric{Name: text})}
		}
		all = append(all, c)
	}
	return all
}

// Missing lists the cell's trials that were stored as missing a condition.
func (c *Cell) Missing(condition Condition) []*reports.Trial {
	return c.Keeping(func(t *reports.Trial) bool { return slices.Contains(t.Unmet, condition.Text) }).Trials
}
