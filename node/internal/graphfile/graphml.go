package graphfile

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

type graphML struct {
	Graphs []struct {
		EdgeDefault string `xml:"edgedefault,attr"`
		Nodes       []struct {
			ID     string     `xml:"id,attr"`
			Data   []struct{} `xml:"data"`
			Graphs []struct{} `xml:"graph"`
		} `xml:"node"`
		Edges []struct {
			Source   string     `xml:"source,attr"`
			Target   string     `xml:"target,attr"`
			Directed bool       `xml:"directed,attr"`
			Data     []struct{} `xml:"data"`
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
	declared := map[string]bool{}
	for _, n := range graph.Nodes {
		switch {
		case n.ID == "":
			return nil, errors.New("the GraphML file has a node without an id")
		case len(n.Graphs) > 0:
			return nil, fmt.Errorf("the GraphML node %s contains a graph of its own: ungroup its nodes", show(n.ID))
		case len(n.Data) > 0:
			d.ignore("the data of nodes, such as labels")
		}
		declared[n.ID], d.nodes = true, append(d.nodes, n.ID)
	}
	for _, e := range graph.Edges {
		if !declared[e.Source] || !declared[e.Target] {
			return nil, fmt.Errorf("the GraphML edge from %s to %s names a node that the file does not declare", show(e.Source), show(e.Target))
		}
		if len(e.Data) > 0 {
			d.ignore("the data of edges, such as weights")
		}
		if e.Directed || graph.EdgeDefault == "directed" {
			d.ignore("the directions of edges")
		}
		d.links = append(d.links, [2]string{e.Source, e.Target})
	}
	return d, nil
}
