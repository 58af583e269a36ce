package link

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/suggest"
)

// Keys lists the settings that [Network.Set] takes.
func Keys() []Declaration {
	return slices.DeleteFunc(Declarations(), func(s Declaration) bool { return s.Scope == Described })
}

// Set changes one per-link setting. A rate replaces a trace, and a trace replaces
// a rate. After an error the model is as it was.
func (m *Model) Set(key, value string) error {
	setting, _ := Find(key)
	if setting.Name == "" || setting.Scope != PerLink {
		return notPerLink(key)
	}
	if key == "rate-trace" && strings.TrimSpace(value) == "" {
		return errors.New("rate-trace: name a trace file, or write none")
	}
	n := Network{Model: *m}
	if err := n.Set(key, value); err != nil {
		return err
	}
	switch {
	case key == "rate":
		n.RateTrace = ""
	case key == "rate-trace" && n.RateTrace != "":
		n.Rate = 0
	}
	*m = n.Model
	return nil
}

// Apply makes the per-link ones among some settings, which Set has accepted before.
func (m *Model) Apply(settings []Setting) {
	for _, s := range settings {
		_ = m.Set(s.Key, s.Value)
	}
}

// Set changes any setting. Neither capacity replaces the other here, so that
// Validate can refuse both. After an error the network is as it was.
func (n *Network) Set(key, value string) error {
	setting, known := Find(key)
	if !known {
		return notPerLink(key)
	}
	next, err := setting.With(n.settings(), value)
	if err := cmp.Or(refuseNetemValue(key, value), err); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	n.Model, n.Shared = next.Model, next.Shared
	return nil
}

func (n Network) settings() Record {
	return Record{Model: n.Model, Shared: n.Shared}
}

func notPerLink(name string) error {
	var known []string
	for _, key := range Keys() {
		if key.Name == name {
			return fmt.Errorf("%s is a setting of the whole network, not of single links", name)
		}
		known = append(known, key.Name)
	}
	return cmp.Or(ExplainNetem(name), suggest.Unknown("link setting", name, known))
}
