package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/lossybench/lossybench/internal/base/units"
)

const (
	// maxTreeSize bounds a file's values with its aliases expanded.
	maxTreeSize = 50_000
	// maxDepth bounds nesting, which costs the parser more than linear time.
	maxDepth = 32
)

type shape int

const (
	nothing shape = iota
	scalar
	sequence
	mapping
)

// A tree is a YAML or JSON value. Scalars stay the text that was written, so
// that no number is reinterpreted, and mappings keep their order.
type tree struct {
	shape   shape
	line    int
	text    string
	items   []*tree
	entries []entry
	// glued says that the value directly follows a comma, as the 5 of [0,5].
	glued bool
	// size counts the values in the tree, with aliases expanded.
	size int
}

type entry struct {
	key  string
	line int
	*tree
}

// A lineError is a mistake at a line of a file that the caller knows.
type lineError struct {
	line    int
	message string
}

func (e lineError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.message) }

func lineErrorf(line int, format string, args ...any) error {
	return lineError{line, fmt.Sprintf(format, args...)}
}

// parseTree reads one YAML document. Every error is a lineError.
func parseTree(text string) (*tree, error) {
	// The lexer takes the no-break spaces of text copied from a web page for letters.
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\u00a0", " "))
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(joinSteps(tokens), 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, lineErrorf(syntax.GetToken().Position.Line, "not valid YAML: %s", syntax.GetMessage())
	} else if err != nil {
		return nil, lineErrorf(1, "not valid YAML: %v", err)
	}
	root := &tree{line: 1}
	for _, document := range file.Docs {
		t, err := anchors{}.convert(document.Body, 1)
		switch {
		case err != nil:
			return nil, err
		case t.shape == nothing:
		case root.shape != nothing:
			return nil, lineErrorf(t.line, "a second document begins: a file holds one scenario")
		default:
			root = t
		}
	}
	return root, nil
}

// joinSteps mends each range with a step. Inside braces, the lexer takes its colon for that of a key.
func joinSteps(tokens token.Tokens) (joined token.Tokens) {
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.Type == token.StringType && i+2 < len(tokens) && tokens[i+1].Type == token.MappingValueType {
			whole := t.Value + ":" + tokens[i+2].Value
			if units.IsRange(whole) {
				t.Value, i = whole, i+2
			}
		}
		t.Prev, t.Next = nil, nil
		joined.Add(t)
	}
	return joined
}

func checkTokens(tokens token.Tokens) error {
	brackets, dashes := 0, 0
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		if dashes++; t.Type != token.SequenceEntryType {
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return lineErrorf(t.Position.Line, "values nest deeper than the limit of %d", maxDepth)
		}
		if i > maxTreeSize {
			return lineErrorf(t.Position.Line, "the file has more than the limit of %d YAML tokens", maxTreeSize)
		}
	}
	return nil
}

// anchors holds the trees that aliases share.
type anchors map[string]*tree

func (a anchors) convert(n ast.Node, line int) (*tree, error) {
	if n == nil {
		return &tree{line: line, size: 1}, nil
	}
	t := &tree{line: n.GetToken().Position.Line, size: 1}
	switch n := n.(type) {
	case *ast.NullNode, *ast.CommentGroupNode, *ast.DirectiveNode:
	case *ast.AnchorNode:
		inner, err := a.convert(n.Value, t.line)
		a[n.Name.GetToken().Value] = inner
		return inner, err
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if a[name] == nil {
			return nil, lineErrorf(t.line, "no anchor &%s comes before the alias *%s", name, name)
		}
		return a[name], nil
	case *ast.SequenceNode:
		return t, a.fillSequence(t, n)
	case *ast.MappingNode:
		return t, a.fillMapping(t, n)
	case *ast.LiteralNode:
		t.shape, t.text = scalar, n.Value.Value
	case *ast.TagNode:
		return nil, lineErrorf(t.line, "YAML tags such as %s are not supported", n.Start.Value)
	case ast.ScalarNode:
		t.shape, t.text, t.glued = scalar, n.GetToken().Value, isGlued(n.GetToken())
	default:
		return nil, lineErrorf(t.line, "expected a value, a list or keys")
	}
	return t, nil
}

// isGlued is false for a value in quotes, which leave no doubt.
func isGlued(t *token.Token) bool {
	return t.Prev != nil && t.Prev.Type == token.CollectEntryType && strings.HasPrefix(t.Origin, t.Value)
}

func (t *tree) grow(child *tree) error {
	if t.size += child.size; t.size > maxTreeSize {
		return lineErrorf(t.line, "aliases expand to more than the limit of %d values", maxTreeSize)
	}
	return nil
}

func (a anchors) child(parent *tree, n ast.Node) (*tree, error) {
	child, err := a.convert(n, parent.line)
	if err != nil {
		return nil, err
	}
	return child, parent.grow(child)
}

func (a anchors) fillSequence(t *tree, n *ast.SequenceNode) error {
	t.shape = sequence
	for _, item := range n.Values {
		child, err := a.child(t, item)
		if err != nil {
			return err
		}
		t.items = append(t.items, child)
	}
	return nil
}

func (a anchors) fillMapping(t *tree, n *ast.MappingNode) error {
	t.shape = mapping
	var merged []entry
	firstLine := map[string]int{}
	for _, pair := range n.Values {
		key := pair.Key.GetToken()
		child, err := a.child(t, pair.Value)
		if err != nil {
			return err
		}
		if pair.Key.IsMergeKey() {
			for _, from := range child.asList() {
				if from.shape != mapping {
					return lineErrorf(key.Position.Line, "<< merges keys, but its value has no keys")
				}
				merged = append(merged, from.entries...)
			}
			continue
		}
		if first, twice := firstLine[key.Value]; twice {
			return lineErrorf(key.Position.Line, "%.60q is given twice, first on line %d", key.Value, first)
		}
		firstLine[key.Value] = key.Position.Line
		t.entries = append(t.entries, entry{key.Value, key.Position.Line, child})
	}
	for _, e := range merged {
		if _, own := firstLine[e.key]; !own {
			firstLine[e.key] = e.line
			t.entries = append(t.entries, e)
		}
	}
	return nil
}

// asList takes a lone value for a list of one.
func (t *tree) asList() []*tree {
	if t.shape == sequence {
		return t.items
	}
	return []*tree{t}
}

// keyed returns a mapping's entries with their keys in one spelling.
func (t *tree) keyed(what string) ([]entry, error) {
	if t.shape != mapping {
		return nil, lineErrorf(t.line, "%s takes keys and values, written as 'key: value' with a space after the colon", what)
	}
	entries := slices.Clone(t.entries)
	firstLine := map[string]int{}
	for i, e := range entries {
		key := normalKey(e.key)
		if first, twice := firstLine[key]; twice {
			return nil, lineErrorf(e.line, "%.60q is given twice, first on line %d", key, first)
		}
		entries[i].key, firstLine[key] = key, e.line
	}
	return entries, nil
}

// MarshalJSON writes whole numbers and booleans bare, and other scalars as strings.
func (t *tree) MarshalJSON() ([]byte, error) {
	switch t.shape {
	case sequence:
		return json.Marshal(append([]*tree{}, t.items...))
	case mapping:
		members := make([][]byte, len(t.entries))
		for i, e := range t.entries {
			key, _ := json.Marshal(e.key) // a string always encodes
			text, err := e.MarshalJSON()
			if err != nil {
				return nil, err
			}
			members[i] = slices.Concat(key, []byte(":"), text)
		}
		return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
	}
	number, err := strconv.ParseUint(t.text, 10, 64)
	if t.text == "true" || err == nil && strconv.FormatUint(number, 10) == t.text {
		return []byte(t.text), nil
	}
	return json.Marshal(t.text)
}
