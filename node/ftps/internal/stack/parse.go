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

// added stands for the place of the layers of package layer.
const added = ""

// The layers, from the top down. Each relies on those below it, so this is the
// only order that works.
var (
	clientLayers = []string{
		"FTPSClient", "TopicFilter", added, "LoopBack", "VSync", "Leave", "Stable",
		"Heal", "Inter", "Intra", "Suspect", "GossipOut", "GroupBottom", "TcpComplete",
	}
	serverLayers = []string{
		"FTPSServer", "Uniform", "LoopBack", "VSync", "Leave", "Stable",
		"Heal", "Inter", "Intra", "Suspect", "RemoteGossipOut", "GroupBottom", "TcpComplete",
	}
)

// Parse reads a user's QoS.
func Parse(text string) (Stack, error) {
	s, err := parse(text, clientLayers, available())
	if err != nil {
		return Stack{}, err
	}
	for _, known := range builtIn() {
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
	addable []Layer
	listed  []listing
	// orderedBy is the layer that orders the messages, if one is listed.
	orderedBy string
	depth     int
}

// A listing is a layer that the file names, and its place in allowed.
type listing struct {
	name  string
	place int
}

func parse(text string, allowed []string, addable []Layer) (Stack, error) {
	p := parser{allowed: allowed, addable: addable, stack: Stack{Batch: 60 << 10, Window: 4 << 20, EvictAfter: 30 * time.Second}}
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
	written, attributes := splitName(attributes)
	listed, addition, err := p.identify(written)
	if err != nil {
		return err
	}
	name := listed.name
	for _, above := range p.listed {
		if above.name == name {
			return fmt.Errorf("layer %s is listed twice", name)
		}
		if above.place > listed.place {
			return fmt.Errorf("layer %s relies on %s, so it must come before it: layers are listed from the top down", name, above.name)
		}
	}
	p.listed = append(p.listed, listed)
	settings := map[string]string{}
	for _, a := range attributes {
		key := a.Name.Local
		if _, twice := settings[key]; twice {
			return fmt.Errorf("layer %s: %s is given twice", name, key)
		}
		settings[key] = a.Value
	}
	if addition != nil {
		err = p.add(*addition, settings)
	}
	for i := 0; addition == nil && err == nil && i < len(attributes); i++ {
		err = p.set(name, attributes[i].Name.Local, attributes[i].Value)
	}
	if err != nil {
		return fmt.Errorf("layer %s: %w", name, err)
	}
	return nil
}

// identify also returns the layer itself, if it is not one of the fixed ones.
func (p *parser) identify(written string) (listing, *Layer, error) {
	var addable []string
	for _, l := range p.addable {
		addable = append(addable, l.Name)
	}
	fixed, isFixed := find(written, p.allowed)
	name, isAddable := find(written, addable)
	place := slices.Index(p.allowed, added)
	switch {
	case isFixed && isAddable:
		return listing{}, nil, fmt.Errorf("this program registers a layer as %s, but that name belongs to the fixed layer %s", name, fixed)
	case isFixed:
		return listing{fixed, slices.Index(p.allowed, fixed)}, nil, nil
	case isAddable:
		return listing{name, place}, &p.addable[slices.Index(addable, name)], nil
	}
	if name, forServers := find(written, serverLayers); forServers {
		return listing{}, nil, fmt.Errorf("layer %s is for servers only", name)
	}
	return listing{}, nil, suggest.Unknown("layer", written, slices.Concat(p.allowed[:place], addable, p.allowed[place+1:]))
}

func (p *parser) add(l Layer, settings map[string]string) error {
	switch {
	case p.orderedBy != "" && l.NewOrder != nil:
		return fmt.Errorf("%s already orders the messages, and a stack has only one such layer", p.orderedBy)
	case p.orderedBy != "":
		return fmt.Errorf("it encodes messages, so it must come before %s, which orders them", p.orderedBy)
	case l.NewOrder != nil:
		p.orderedBy = l.Name
	}
	if err := l.configure(settings); err != nil {
		return err
	}
	return p.stack.add(l)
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
		present := slices.ContainsFunc(p.listed, func(l listing) bool { return l.name == name })
		switch {
		case name == added:
		case name == "LoopBack":
			p.stack.LoopBack = present
		case !present:
			return Stack{}, fmt.Errorf("layer %s is missing: only LoopBack, and the layers between it and TopicFilter, can be left out", name)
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
	for _, spelling := range []string{written, plain} {
		for _, name := range layers {
			if name != added && strings.EqualFold(name, spelling) {
				return name, true
			}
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
