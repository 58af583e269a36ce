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
	d := new(draft)
	if file.Graphs[0].Directed {
		d.ignore("the directions of edges")
	}
	return d, d.addStatements(file.Graphs[0].Stmts, 0)
}

func (d *draft) addStatements(statements []ast.Stmt, depth int) (err error) {
	if depth > maxDepth {
		return fmt.Errorf("subgraphs are nested deeper than the limit of %d", maxDepth)
	}
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.NodeStmt:
			d.ignoreAttributes(s.Attrs)
			_, err = d.addVertex(s.Node, depth)
		case *ast.Subgraph:
			err = d.addStatements(s.Stmts, depth+1)
		case *ast.EdgeStmt:
			d.ignoreAttributes(s.Attrs)
			err = d.addChain(s, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) ignoreAttributes(attributes []*ast.Attr) {
	if len(attributes) > 0 {
		d.ignore("attributes, such as labels and weights")
	}
}

// addChain reads a -- b -- {c d}.
func (d *draft) addChain(s *ast.EdgeStmt, depth int) error {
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
				d.links = append(d.links, [2]string{a, b})
			}
		}
		from = to
	}
	return nil
}

// addVertex returns the nodes that one end of an edge stands for.
func (d *draft) addVertex(vertex ast.Vertex, depth int) ([]string, error) {
	before := len(d.nodes)
	switch v := vertex.(type) {
	case *ast.Node:
		id := v.ID
		if strings.HasPrefix(id, `"`) {
			id = strings.ReplaceAll(id[1:len(id)-1], `\"`, `"`)
		}
		d.nodes = append(d.nodes, id)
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
