package graphfile

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/graph/formats/dot/ast"
)

// maxDepth bounds the nesting of subgraphs.
const maxDepth = 32

func readDOT(text string) (*draft, error) {
	// The parser ends a comment only at a line end.
	file, err := dot.ParseString(text + "\n")
	if err != nil {
		return nil, fmt.Errorf("DOT: %.300w", err)
	}
	if len(file.Graphs) != 1 {
		return nil, fmt.Errorf("the DOT file has %d graphs, and must have one", len(file.Graphs))
	}
	d := dotReader{draft: new(draft), directed: file.Graphs[0].Directed}
	if d.directed {
		d.ignore("the directions of edges")
	}
	return d.draft, d.addStatements(file.Graphs[0].Stmts, 0)
}

// A dotReader is copied for each subgraph, whose defaults end with it.
type dotReader struct {
	*draft
	directed bool
	// defaults are the attributes of the edges that follow.
	defaults []attribute
}

func (d dotReader) addStatements(statements []ast.Stmt, depth int) (err error) {
	if depth > maxDepth {
		return fmt.Errorf("subgraphs are nested deeper than the limit of %d", maxDepth)
	}
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.NodeStmt:
			d.describe(unquote(s.Node.ID), d.overlay(nil, s.Attrs))
		case *ast.AttrStmt:
			if s.Kind == ast.EdgeKind {
				meaningful := slices.DeleteFunc(slices.Clone(s.Attrs), func(a *ast.Attr) bool { return !mayBeSetting(unquote(a.Key)) })
				d.defaults = d.overlay(d.defaults, meaningful)
				d.defaults = d.defaults[max(len(d.defaults)-maxDefaults, 0):]
			}
		case *ast.Subgraph:
			err = d.addStatements(s.Stmts, depth+1)
		case *ast.EdgeStmt:
			err = d.addChain(s, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// overlay returns the defaults that are not written again, and then what is written.
func (d dotReader) overlay(defaults []attribute, written []*ast.Attr) []attribute {
	all := slices.DeleteFunc(slices.Clone(defaults), func(old attribute) bool {
		return slices.ContainsFunc(written, func(a *ast.Attr) bool { return unquote(a.Key) == old.key })
	})
	for _, a := range written {
		d.ignore("attributes, such as labels and weights")
		all = append(all, attribute{unquote(a.Key), unquote(a.Val)})
	}
	return all
}

func unquote(id string) string {
	if strings.HasPrefix(id, `"`) {
		return strings.ReplaceAll(id[1:len(id)-1], `\"`, `"`)
	}
	return id
}

// addChain reads a -- b -- {c d}.
func (d dotReader) addChain(s *ast.EdgeStmt, depth int) error {
	attributes := d.overlay(d.defaults, s.Attrs)
	oneWay := d.directed && !slices.Contains(attributes, attribute{"dir", "both"}) && !slices.Contains(attributes, attribute{"dir", "none"})
	from, err := d.addVertex(s.From, depth)
	if err != nil {
		return err
	}
	for edge := s.To; edge != nil; edge = edge.To {
		to, err := d.addVertex(edge.Vertex, depth)
		if err != nil {
			return err
		}
		if len(d.links)+len(from)*len(to) > maxLinks {
			return fmt.Errorf("the graph has more than the limit of %d links", maxLinks)
		}
		for _, a := range from {
			for _, b := range to {
				d.links = append(d.links, draftLink{[2]string{a, b}, oneWay, attributes})
			}
		}
		from = to
	}
	return nil
}

// addVertex returns the nodes that one end of an edge stands for.
func (d dotReader) addVertex(vertex ast.Vertex, depth int) ([]string, error) {
	before := len(d.nodes)
	switch v := vertex.(type) {
	case *ast.Node:
		d.nodes = append(d.nodes, unquote(v.ID))
	case *ast.Subgraph:
		if v.ID != "" {
			// The name could also stand for nodes that other parts of the file put in it.
			return nil, fmt.Errorf("an edge leads to the subgraph %.40s: list its nodes in { } without a name", v.ID)
		}
		if err := d.addStatements(v.Stmts, depth+1); err != nil {
			return nil, err
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(d.nodes[before:]))), nil
}
