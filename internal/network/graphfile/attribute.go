package graphfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/network/link"
)

// An attribute is what a file says of a node or a link. A column without a header has no key.
type attribute struct{ key, value string }

// A meaning is how the attributes of one key are read.
type meaning struct {
	// setting is a link setting, or one of the constants below. It is empty for a key that means nothing here.
	setting string
	// unit is that of a bare number, or empty if nobody can know.
	unit string
	// assumed says that the unit is only a convention.
	assumed bool
}

// Beside the link settings, an attribute can give these.
const (
	roundTrip  = "rtt"
	uplinkRate = "up"
	downRate   = "down"
	// kibibytes is the unit of the rates in the GraphML of Shadow 1.
	kibibytes = "KiB/s"
)

// meaningOf knows the keys of lossybench, Shadow, Topology Zoo and Mininet. A key may end
// in its unit, as in delay_ms.
func meaningOf(key string) meaning {
	name, unit := splitUnit(key)
	m := meaning{unit: unit}
	convention := ""
	switch name {
	case "delay", "latency", "linkdelay", "linklatency", "propagationdelay", "onewaydelay":
		m.setting, convention = "delay", "ms"
	case "rtt", "roundtrip", "roundtriptime":
		m.setting, convention = roundTrip, "ms"
	case "jitter":
		m.setting, convention = name, "ms"
	case "packetloss":
		m.setting, convention = "loss", asFraction
	case "loss", "lossrate":
		m.setting = "loss"
	case "linkspeedraw":
		m.setting, m.unit = "rate", "bit"
	case "bw":
		m.setting, convention = "rate", "mbit"
	case "rate", "bandwidth", "capacity", "speed", "datarate":
		m.setting = "rate"
	case "hostbandwidthup", "bandwidthup":
		m.setting = uplinkRate
	case "hostbandwidthdown", "bandwidthdown":
		m.setting = downRate
	case "queue", "aqm", "ecn", "burst", "duplicate", "reorder":
		m.setting = name
	case "crosstraffic":
		m.setting = "cross-traffic"
	case "jittershape":
		m.setting = "jitter-shape"
	}
	if key == "bandwidthup" || key == "bandwidthdown" {
		convention = kibibytes
	}
	if m.unit == "" && convention != "" {
		m.unit, m.assumed = convention, true
	}
	return m
}

// asFraction is the unit of a share from 0 to 1.
const asFraction = "fractions of 1"

func splitUnit(key string) (name, unit string) {
	// Words have no case, which is all that tells bytes from bits.
	inBytes := strings.Contains(key, "Bps") || strings.Contains(key, "B/s")
	words := textfile.Words(strings.NewReplacer("%", " percent", "it/s", "it", "b/s", "bps", "B/s", "bps", "Bps", "bps").Replace(key))
	if len(words) < 2 {
		return strings.Join(words, ""), ""
	}
	last := len(words) - 1
	switch word := words[last]; word {
	case "ns", "us", "µs", "ms", "s", "bit", "kbit", "mbit", "gbit", "bps", "kbps", "mbps", "gbps", "bytes":
		unit = word
		if inBytes {
			unit = strings.TrimSuffix(word, "bps") + "Bps"
		}
	case "sec", "seconds":
		unit = "s"
	case "msec", "milliseconds":
		unit = "ms"
	case "usec", "microseconds":
		unit = "us"
	case "percent", "pct":
		unit = "%"
	default:
		return strings.Join(words, ""), ""
	}
	return strings.Join(words[:last], ""), unit
}

// quantity is compiled on first use, since initialisers run in every node.
var quantity = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?) ?([^\d\s]*)$`)
})

var groupedByPoint = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}(\D|$)`) })

// spell writes a value as a user would write the setting, and says whether it was a bare number.
func (m meaning) spell(value string) (_ string, bare bool, _ error) {
	parts := quantity().FindStringSubmatch(textfile.Tidy(value))
	if parts == nil {
		return value, false, nil
	}
	_, decimals, hasComma := strings.Cut(parts[1], ",")
	if hasComma && len(decimals) == 3 && !strings.HasPrefix(parts[1], "0") {
		return "", false, fmt.Errorf("%q could have a decimal comma or a thousands separator: write it without the comma", value)
	}
	number, err := strconv.ParseFloat(strings.Replace(parts[1], ",", ".", 1), 64)
	if err != nil {
		return "", false, fmt.Errorf("%.40q is too large", value)
	}
	unit, bare := parts[2], parts[2] == ""
	if bare {
		unit = m.unit
	}
	switch {
	case unit == asFraction:
		number, unit = number*100, "%"
	case unit == kibibytes:
		number, unit = number*8*1024, "bit"
	case unit == "" && number != 0 && slices.Contains([]string{"loss", "duplicate", "reorder"}, m.setting):
		return "", false, fmt.Errorf("%q could be a percentage or a fraction: write it like 0.5%%, or end the attribute's name in _percent", value)
	}
	number, _ = strconv.ParseFloat(strconv.FormatFloat(number, 'g', 14, 64), 64) // less the noise of binary arithmetic
	return strconv.FormatFloat(number, 'f', -1, 64) + unit, bare, nil
}

// set makes the setting that a spelt value stands for.
func (m meaning) set(model *link.Model, value string) error {
	switch m.setting {
	case uplinkRate, downRate:
		return model.Set("rate", value)
	case roundTrip:
		err := model.Set("delay", value)
		model.Delay /= 2
		return err
	}
	return model.Set(m.setting, value)
}

// isFreeText says that a key does not tell what its value is, although the value's unit may.
func isFreeText(key string) bool {
	return slices.Contains([]string{"", "label", "weight", "linklabel", "linktype"}, strings.ToLower(key))
}

// mayBeSetting says that an attribute with this key can give a setting.
func mayBeSetting(key string) bool { return meaningOf(key).setting != "" || isFreeText(key) }

var opticalCarrier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(OC|STM)[- ]?(\d{1,4})c?$`) })

// byUnit recognises a time, a rate, a percentage, or an optical carrier such as OC-192.
func byUnit(value string) (_ meaning, spelt string) {
	const bitsOfOC1 = 51_840_000
	if carrier := opticalCarrier().FindStringSubmatch(value); carrier != nil {
		level, _ := strconv.ParseInt(carrier[2], 10, 64)
		if strings.EqualFold(carrier[1], "STM") {
			level *= 3
		}
		return meaning{setting: "rate"}, fmt.Sprint(level*bitsOfOC1, "bit")
	}
	spelt, bare, err := meaning{}.spell(value)
	if bare || err != nil {
		return meaning{}, ""
	}
	// Minutes and hours are left out, since Topology Zoo's "155M" is a rate.
	if _, err := units.ParseDuration(spelt); err == nil && strings.HasSuffix(strings.ToLower(spelt), "s") {
		return meaning{setting: "delay"}, spelt
	}
	if _, err := units.ParseRate(spelt); err == nil {
		return meaning{setting: "rate"}, spelt
	}
	if strings.HasSuffix(spelt, "%") {
		return meaning{setting: "loss"}, spelt
	}
	return meaning{}, ""
}
