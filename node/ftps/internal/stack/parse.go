package stack

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
)

// The layers, from the top down. Each relies on those below it, so this is the
// only order that works.
var (
	clientLayers = []string{
		"FTPSClient", "TopicFilter", "TotalSequencer", "LoopBack", "VSync", "Leave", "Stable",
		"Heal", "Inter", "Intra", "Suspect", "GossipOut", "GroupBottom", "TcpComplete",
	}
	serverLayers = []string{
		"FTPSServer", "Uniform", "LoopBack", "VSync", "Leave", "Stable",
		"Heal", "Inter", "Intra", "Suspect", "RemoteGossipOut", "GroupBottom", "TcpComplete",
	}
)

// Parse reads a user's QoS.
func Parse(text string) (Stack, error) {
	s, err := parse(text, clientLayers)
	if err != nil {
		return Stack{}, err
	}
	for _, known := range append(BuiltIn(), Durable()) {
		if known.Name == s.Name && known != s {
			return Stack{}, fmt.Errorf("the name %q belongs to a built-in QoS: give this one another", s.Name)
		}
	}
	return s, nil
}

// A parser builds a stack from its elements, as they come.
type parser struct {
	stack   Stack
	allowed []string
	listed  []string
	depth   int
}

func parse(text string, allowed []string) (Stack, error) {
	p := parser{allowed: allowed, stack: Stack{Batch: 60 << 10, Window: 4 << 20, EvictAfter: 30 * time.Second}}
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, whatever its declaration says.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return p.finish()
		}
		if err != nil {
			return Stack{}, err
		}
		if err := p.take(token); err != nil {
			line, _ := decoder.InputPos()
			return Stack{}, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func (p *parser) take(token xml.Token) error {
	switch t := token.(type) {
	case xml.StartElement:
		p.depth++
		switch {
		case p.depth == 1 && t.Name.Local == "qos" && p.stack.Name == "":
			return p.qos(t.Attr)
		case p.depth == 2 && t.Name.Local == "layer":
			return p.layer(t.Attr)
		}
		return fmt.Errorf("unexpected <%.64s>: a file holds one <qos>, and that holds only <layer> elements", t.Name.Local)
	case xml.EndElement:
		p.depth--
	case xml.CharData:
		if text := strings.TrimSpace(string(t)); text != "" {
			return fmt.Errorf("unexpected text %.32q: a layer is written <layer name=\"...\"/>", text)
		}
	}
	return nil
}

func (p *parser) qos(attributes []xml.Attr) error {
	name, settings := splitName(attributes)
	if len(settings) > 0 {
		return suggest.Unknown("attribute of <qos>", settings[0].Name.Local, []string{"name"})
	}
	if name == "" || len(name) > MaxName || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("<qos> needs a name of 1 to %d printable bytes", MaxName)
	}
	p.stack.Name = strings.ToLower(name)
	return nil
}

func (p *parser) layer(attributes []xml.Attr) error {
	written, settings := splitName(attributes)
	name, known := find(written, p.allowed)
	if !known {
		if name, forServers := find(written, serverLayers); forServers {
			return fmt.Errorf("layer %s is for servers only", name)
		}
		return suggest.Unknown("layer", written, p.allowed)
	}
	for _, above := range p.listed {
		if above == name {
			return fmt.Errorf("layer %s is listed twice", name)
		}
		if slices.Index(p.allowed, above) > slices.Index(p.allowed, name) {
			return fmt.Errorf("layer %s relies on %s, so it must come before it: layers are listed from the top down", name, above)
		}
	}
	p.listed = append(p.listed, name)
	for i, s := range settings {
		if slices.ContainsFunc(settings[:i], func(a xml.Attr) bool { return a.Name == s.Name }) {
			return fmt.Errorf("layer %s: %s is given twice", name, s.Name.Local)
		}
		if err := p.set(name, s.Name.Local, s.Value); err != nil {
			return fmt.Errorf("layer %s: %w", name, err)
		}
	}
	return nil
}

func (p *parser) set(layer, key, value string) (err error) {
	switch layer + " " + key {
	case "GroupBottom batch":
		p.stack.Batch, err = bytesBetween(value, 0, maxBatch)
	case "Stable window":
		p.stack.Window, err = bytesBetween(value, minWindow, maxWindow)
	case "Stable evict-after":
		p.stack.EvictAfter, err = units.ParseDuration(value)
		if err == nil && (p.stack.EvictAfter < minEvict || p.stack.EvictAfter > maxEvict) {
			err = fmt.Errorf("%q is not from %s to %s", value, minEvict, maxEvict)
		}
	default:
		keys := map[string][]string{"GroupBottom": {"batch"}, "Stable": {"window", "evict-after"}}
		return suggest.Unknown("setting", key, keys[layer])
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (p *parser) finish() (Stack, error) {
	if p.stack.Name == "" {
		return Stack{}, errors.New("there is no <qos> element")
	}
	for _, name := range p.allowed {
		present := slices.Contains(p.listed, name)
		switch {
		case name == "TotalSequencer":
			p.stack.Total = present
		case name == "LoopBack":
			p.stack.LoopBack = present
		case !present:
			return Stack{}, fmt.Errorf("layer %s is missing: only TotalSequencer and LoopBack can be left out", name)
		}
	}
	return p.stack, nil
}

// splitName parts an element's name from its settings, and drops XML's own attributes.
func splitName(attributes []xml.Attr) (name string, settings []xml.Attr) {
	for _, a := range attributes {
		switch {
		case a.Name.Space != "" || a.Name.Local == "xmlns":
		case a.Name.Local == "name" && name == "":
			name = strings.TrimSpace(a.Value)
		default:
			settings = append(settings, a)
		}
	}
	return name, settings
}

// find also takes the paper's spellings, such as StableLayer and SyncLayer.
func find(written string, layers []string) (string, bool) {
	plain := strings.TrimSuffix(strings.ToLower(written), "layer")
	if plain == "sync" {
		plain = "vsync"
	}
	for _, name := range layers {
		if strings.ToLower(name) == plain {
			return name, true
		}
	}
	return "", false
}

func bytesBetween(text string, low, high int) (int, error) {
	n, err := units.ParseBytes(text)
	if err == nil && (n < low || n > high) {
		err = fmt.Errorf("%q is not from %d KiB to %d KiB", text, low>>10, high>>10)
	}
	return n, err
}
