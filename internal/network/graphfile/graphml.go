package graphfile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

type graphMLKey struct {
	ID      string `xml:"id,attr"`
	Name    string `xml:"attr.name,attr"`
	For     string `xml:"for,attr"`
	Default string `xml:"default"`
}

type graphMLData struct {
	Key   string `xml:"key,attr"`
	Value string `xml:",chardata"`
}

type graphML struct {
	Keys   []graphMLKey `xml:"key"`
	Graphs []struct {
		EdgeDefault string `xml:"edgedefault,attr"`
		Nodes       []struct {
			ID     string        `xml:"id,attr"`
			Data   []graphMLData `xml:"data"`
			Graphs []struct{}    `xml:"graph"`
		} `xml:"node"`
		Edges []struct {
			Source   string        `xml:"source,attr"`
			Target   string        `xml:"target,attr"`
			Directed *bool         `xml:"directed,attr"`
			Data     []graphMLData `xml:"data"`
		} `xml:"edge"`
		Hyperedges []struct{} `xml:"hyperedge"`
	} `xml:"graph"`
}

func readGraphML(text string) (*draft, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	// The text is UTF-8 by now, whatever its first line says.
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var file graphML
	if err := decoder.Decode(&file); err != nil {
		return nil, fmt.Errorf("GraphML: %w", err)
	}
	if err := decoder.Decode(new(graphML)); !errors.Is(err, io.EOF) {
		return nil, errors.New("the file goes on after </graphml>: keep one graph")
	}
	if len(file.Graphs) != 1 {
		return nil, fmt.Errorf("the GraphML file has %d graphs, and must have one", len(file.Graphs))
	}
	graph, d := file.Graphs[0], new(draft)
	if len(graph.Hyperedges) > 0 {
		return nil, errors.New("the GraphML file has a hyperedge, but a link joins only two nodes")
	}
	keys := newGraphMLKeys(file.Keys)
	for _, n := range graph.Nodes {
		switch {
		case n.ID == "":
			return nil, errors.New("the GraphML file has a node without an id")
		case len(n.Graphs) > 0:
			return nil, fmt.Errorf("the GraphML node %s contains a graph of its own: ungroup its nodes", show(n.ID))
		}
		d.declare(n.ID, keys.attributes("node", n.Data))
	}
	for _, e := range graph.Edges {
		l := draftLink{[2]string{e.Source, e.Target}, graph.EdgeDefault == "directed", keys.attributes("edge", e.Data)}
		if e.Directed != nil {
			l.oneWay = *e.Directed
		}
		if err := d.joinDeclared(textfile.GraphML, l); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// graphMLKeys holds the names of the keys by their ids, and the first keys that have a default.
type graphMLKeys struct {
	names    map[string]string
	defaults []graphMLKey
}

func newGraphMLKeys(declared []graphMLKey) graphMLKeys {
	keys := graphMLKeys{names: map[string]string{}}
	for _, key := range declared {
		keys.names[key.ID] = key.Name
		if strings.TrimSpace(key.Default) != "" && mayBeSetting(cmp.Or(key.Name, key.ID)) && len(keys.defaults) < maxDefaults {
			keys.defaults = append(keys.defaults, key)
		}
	}
	return keys
}

func (keys graphMLKeys) attributes(of string, data []graphMLData) (attributes []attribute) {
	for _, key := range keys.defaults {
		applies := slices.Contains([]string{of, "all", ""}, key.For)
		if applies && !slices.ContainsFunc(data, func(d graphMLData) bool { return d.Key == key.ID }) {
			data = append(data, graphMLData{key.ID, key.Default})
		}
	}
	for _, d := range data {
		attributes = append(attributes, attribute{cmp.Or(keys.names[d.Key], d.Key), strings.TrimSpace(d.Value)})
	}
	return attributes
}
