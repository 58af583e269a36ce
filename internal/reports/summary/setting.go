package summary

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/transport"
)

// The names of the settings that are no part of the link or the parameters.
const (
	Workload  = "workload"
	Nodes     = "nodes"
	Network   = "network"
	Transport = "transport"
	LinkName  = "link"
	Faults    = "faults"
)

// A Setting is one thing that was chosen for a cell, named as its flag or
// parameter is.
type Setting struct {
	Name, Text string
	// Number is the value in seconds, bits a second, or as a share or a count,
	// if Numeric.
	Number  float64
	Numeric bool
	// Unset marks a setting that is off, and worth showing only beside one that is on.
	Unset bool
	// Derived marks a parameter that follows from the other settings.
	Derived bool
	Kind    SettingKind
}

// SettingKind is what a setting describes.
type SettingKind int

// The kinds of setting.
const (
	OfCell SettingKind = iota
	OfLink
	OfWorkload
	OfTransport
)

func (s Setting) String() string { return s.Name + "=" + s.Text }

// Settings lists all of a cell's settings. The transport comes last, so that
// sorting by them puts compared transports next to each other.
func Settings(c reports.Cell) []Setting {
	settings := slices.Concat([]Setting{
		{Name: Workload, Text: c.Workload},
		{Name: Nodes, Text: strconv.Itoa(c.Nodes), Number: float64(c.Nodes), Numeric: true},
		{Name: Network, Text: c.Network},
	}, linkSettings(c.Link), []Setting{word(Faults, strings.Join(c.Schedule, "; "), OfCell)})
	transport := []Setting{{Name: Transport, Text: c.Transport}}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		param := paramSetting(name, c.Params[name])
		param.Derived = slices.Contains(c.Derived, name)
		if _, taken := Find(settings, name); taken || name == Transport {
			param.Name = "set." + name
		}
		if param.Kind == OfTransport {
			transport = append(transport, param)
		} else {
			settings = append(settings, param)
		}
	}
	return append(settings, transport...)
}

func linkSettings(l link.Record) []Setting {
	settings := []Setting{word(LinkName, l.Name, OfCell)}
	for _, s := range link.InOrder("matrix", "local-rtt", "delay", "jitter", "jitter-shape", "loss", "burst", "duplicate", "reorder", "rate", "node-rate") {
		if s.Name == overridesName && l.Graph != "" {
			settings = append(settings, edgeSettings(l.Overrides)...)
		} else {
			settings = append(settings, linkSetting(s.Name, s.Of(l)))
		}
	}
	return settings
}

func linkSetting(name string, v link.Value) Setting {
	return Setting{Name: name, Text: v.Text, Number: v.Number, Numeric: v.Numeric, Unset: v.Unset, Kind: OfLink}
}

func word(name, text string, kind SettingKind) Setting {
	if text == "" {
		return Setting{Name: name, Text: "none", Unset: true, Kind: kind}
	}
	return Setting{Name: name, Text: text, Kind: kind}
}

func paramSetting(name, text string) Setting {
	s := Setting{Name: name, Text: text, Kind: OfWorkload}
	if transport.IsParam(name) {
		s.Kind = OfTransport
	}
	if d, err := time.ParseDuration(text); err == nil {
		s.Number, s.Numeric = d.Seconds(), true
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && finite(f) {
		s.Number, s.Numeric = f, true
	}
	return s
}

// HasFreeCPU says that a cell ran in virtual time, and that its messages cost no time.
func HasFreeCPU(c reports.Cell) bool {
	cost, _ := time.ParseDuration(c.Params["message-cost"])
	return backend.Backend(c.Network).InVirtualTime() && cost == 0
}

// HasFreeDisk says that a cell ran programs in virtual time, and that nobody chose a cost for their syncs.
func HasFreeDisk(c reports.Cell, m reports.Manifest) bool {
	if !backend.Backend(c.Network).InVirtualTime() || c.Params["sync-time"] != "" {
		return false
	}
	var scenario struct{ Programs map[string]json.RawMessage }
	_ = json.Unmarshal(m.Scenario, &scenario) // A run without a scenario has no programs.
	return scenario.Programs[c.Workload] != nil
}

// Find looks a setting up by name.
func Find(settings []Setting, name string) (Setting, bool) {
	if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == name }); i >= 0 {
		return settings[i], true
	}
	return Setting{}, false
}

// Join writes settings as "name=text name=text".
func Join(settings []Setting) string {
	words := make([]string, len(settings))
	for i, s := range settings {
		words[i] = s.String()
	}
	return strings.Join(words, " ")
}

// OneLine replaces what would break a line or steer a terminal.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
