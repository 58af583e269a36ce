package graphfile

import (
	"fmt"
	"strings"
	"testing"
)

const graphMLPath = `<?xml version="1.0" encoding="UTF-16"?>
<!-- made by hand -->
<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="w" for="edge"/>
<graph edgedefault="undirected"><node id="n10"/><node id="n2"/><node id="n1"/>
<edge source="n1" target="n2"><data key="w">5</data></edge><edge source="n10" target="n2"/></graph></graphml>`

func TestFilesOfOnePath(t *testing.T) {
	for _, c := range []struct{ text, ids, ignored string }{
		{"1 2\n2 3\n", "1|2|3", ""},
		{"A path\n1 2 # \"up\n2 3\n", "1|2|3", ""},
		{"#,source,target\n1,5,6\n2,6,7\n", "5|6|7", "all but the two ids"},
		{"weight,u,v\n9,1,2\n9,2,3\n", "1|2|3", "weights"},
		{"1\t2\n2 3\n", "1|2|3", ""},
		{"2 1\n2 3\n", "1|2|3", ""},
		{"# ids from zero\n0 1\n1 2\n", "0|1|2", ""},
		{"% sym\n1\t7\n40\t7\n", "1|7|40", ""},
		{"1.000000e+00 2.000000e+00\n2.0 3E+00\n", "1|2|3", ""},
		{"1 2 12\n2 3 30\n", "1|2|3", "weights"},
		{"1;2;1,5\n2;3;3\n", "1|2|3", "weights"},
		{"1 2 {'weight': 3}\n2 3 {}\n", "1|2|3", "weights"},
		{"1 2\n2 1\n2 2\n2 3\n3 2\n", "1|2|3", "1 link from a node to itself; 2 repeated links"},
		{"Racks\n,source,target\n0,1,2\n1,2,3\n", "1|2|3", "all but the two ids"},
		{"weight,from,to\n7,a,b\n8,b,c\n", "a|b|c", "weights"},
		{"Source,Target,Type,Label\nb,A,Undirected,\nb,c,Undirected,x\n", "A|b|c", "weights"},
		{"from,to\nBoston,New York\nNew York,\"Rome, GA\" # far\n", "Boston|New York|Rome, GA", ""},
		{"Boston \"New York\" 5\n\"New York\" Rome 6\n", "Boston|New York|Rome", "weights"},
		{"node1 node2\nnode2 node10\n", "node1|node2|node10", ""},
		{"Rack #1,Rack #2\nRack #2,Rack #3\n", "Rack #1|Rack #2|Rack #3", ""},
		{"graph g {\n  1 -- 2;\n  2 -- 3;\n}", "1|2|3", ""},
		{"/* c */ strict digraph \"a b\" { rankdir=LR; \"a\":p -> b -> c [weight=2] } // end", "a|b|c", "directions of edges; attributes"},
		{"graph { subgraph cluster { a } b -- {a c} }", "a|b|c", ""},
		{"Creator \"x\"\ngraph [ # c\n node [id 1] node [id 2] node [id 3 graphics [x 1]]\n edge [source 1 target 2] edge [source 3 target 2 value 4]]", "1|2|3", "weights"},
		{graphMLPath, "n1|n2|n10", "weights"},
	} {
		g, err := Parse(c.text)
		if err != nil {
			t.Errorf("%q: %v", c.text, err)
			continue
		}
		warnings := strings.Join(g.Warnings, "\n")
		if strings.Join(g.IDs, "|") != c.ids || fmt.Sprint(g.Links) != "[[1 2] [2 3]]" || !strings.Contains(warnings, c.ignored) || (warnings == "") != (c.ignored == "") {
			t.Errorf("%q: got %+v", c.text, g)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"# as1|as2|relation\n1|2|-1\n1|3|0\n":                "is CAIDA's list of AS relationships, and a graph must be an edge list, GraphML, GML or DOT: convert it",
		"graph [\n node [ id 0 ]\n":                          "line 3: the file ends before",
		"graph [ node [ id 0 label \"a ] ]":                  "a quote is not closed",
		"graph [ node [ id 0 ] node [ id 0 ] ]":              "two nodes with the id 0",
		"graph [ node [ id 0 ] edge [ source 0 target 1 ] ]": "does not declare",
		"graph [" + strings.Repeat(" a [", 50):               "nested deeper",
		"*Vertices 2\n*Edges\n1 2\n":                         "is Pajek",
		"%%MatrixMarket matrix\n3 3 2\n1 2\n2 3\n":           "is Matrix Market",
		`{"links": []}`:                                      "is JSON",
		"| a | b |\n|--|--|\n| 1 | 2 |\n":                    "is a Markdown table",
		"0 1 1\n1 0 1\n1 1 0\n":                              "adjacency matrix",
		"0,5,0\n5,0,7\n0,7,0\n":                              "adjacency matrix",
		"1 2 3\n2 1\n3 1\n":                                  "adjacency list",
		"1 2 4\n2 1 3\n3 2 4\n4 3 1\n":                       "adjacency list",
		"3 2\n0 1\n1 2\n":                                    "the numbers of nodes and links",
		"1,2,5\n2,,5\n":                                      `line 2, "2,,5": "" is not a node id`,
		"1,2,5\n2,3\n":                                       "has 2 cells",
		"a,b\nb,\"c\nc,d\n":                                  "line 2, \"b,\\\"c\": a quote is not closed",
		"a,b\nb,#N/A\n":                                      "not a node id",
		"a b\nc d\n":                                         `no path leads from node "a" to node "c"`,
		"Paris,Rome\nRome,PARIS\n":                           "differ only in case",
		"Paris,Rome\nRome,Paris.\n":                          "or punctuation",
		"New York Boston\n":                                  "put quotes around a name",
		"a -- b\nb -- c\n":                                   "is not a weight",
		"graph { a -- b; c }":                                "disconnected",
		"a,b\nb c\n":                                         "all lines part them in one way",
		"a,+X b,+X 5\nb,+X c,+X 1\n":                         "put quotes around a name",
		"a\nb c\n":                                           "a link is two node ids",
		"graph { a -- }":                                     "DOT: ",
		"graph { a -- b } graph { c }":                       "has 2 graphs",
		"graph " + strings.Repeat("{", 50) + strings.Repeat("}", 50): "nested deeper",
		graphMLPath[:len(graphMLPath)-20]:                            "GraphML: ",
		strings.Replace(graphMLPath, `<node id="n1"/>`, "", 1):       "does not declare",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("title\n,source,target\n0,a,b # c\n1,b,c {}\n")
	f.Add("graph { a -- {b \"c\"} }")
	f.Fuzz(func(t *testing.T, text string) {
		if g, err := Parse(text); err == nil && len(g.Links) < len(g.IDs)-1 {
			t.Errorf("a disconnected graph: %+v", g)
		}
	})
}
