package election

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/lossybench/lossybench/internal/network/graphfile"
	"github.com/lossybench/lossybench/internal/node"
)

type parsedGraph struct {
	text  string
	graph *graphfile.Graph
}

// lastGraph saves parsing a file again for each of the nodes that share a process.
var lastGraph atomic.Pointer[parsedGraph]

func parseGraph(text string) (*graphfile.Graph, error) {
	if last := lastGraph.Load(); last != nil && last.text == text {
		return last.graph, nil
	}
	graph, err := graphfile.Parse(text)
	if err == nil {
		lastGraph.Store(&parsedGraph{text, graph})
	}
	return graph, err
}

func describeGraph(text string) (node.FileSummary, error) {
	graph, err := parseGraph(text)
	if err != nil {
		return node.FileSummary{}, err
	}
	return node.FileSummary{Nodes: graph.IDs, Warnings: graph.Warnings, Doubt: graph.Doubt}, nil
}

// linksIn refuses a graph that does not have n nodes.
func linksIn(text string, n int) ([]node.Link, error) {
	graph, err := parseGraph(text)
	if err != nil {
		return nil, err
	}
	switch size := len(graph.IDs); {
	case size == 0 && n > 1:
		return nil, errors.New("the file has no links: write one link per line, like `1 2`")
	case size > 0 && size != n:
		return nil, fmt.Errorf("the graph has %d nodes, but --nodes is %d%s: leave out --nodes to use the graph's size", size, n, unnamedNode(graph.IDs, n))
	}
	links := make([]node.Link, len(graph.Links))
	for i, l := range graph.Links {
		links[i] = node.Link{A: node.ID(l[0]), B: node.ID(l[1])}
	}
	return links, nil
}

// unnamedNode explains a file that has only some of the ids 1..n.
func unnamedNode(ids []string, n int) string {
	outside := func(id string) bool {
		number, err := strconv.Atoi(id)
		return err != nil || number < 1 || number > n
	}
	if slices.ContainsFunc(ids, outside) {
		return ""
	}
	missing := 1
	for missing <= len(ids) && ids[missing-1] == strconv.Itoa(missing) {
		missing++
	}
	return fmt.Sprintf(", and no link names node %d", missing)
}
