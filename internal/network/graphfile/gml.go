package graphfile

import (
	"errors"
	"fmt"
	"html"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/internal/base/textfile"
)

// A gmlPair is a key with a value, or with a list of more pairs.
type gmlPair struct {
	attribute
	list   []gmlPair
	isList bool
}

// A gmlReader holds the text that is still to be read.
type gmlReader struct {
	rest string
	line int
}

func readGML(text string) (*draft, error) {
	r := gmlReader{rest: text, line: 1}
	pairs, err := r.list(0)
	if err != nil {
		return nil, fmt.Errorf("GML: line %d: %w", r.line, err)
	}
	graphs := listsCalled("graph", pairs)
	if len(graphs) != 1 {
		return nil, fmt.Errorf("the GML file has %d graphs, and must have one", len(graphs))
	}
	d := new(draft)
	for _, n := range listsCalled("node", graphs[0]) {
		id, others := takeValue("id", valuesOf(n))
		if id == "" {
			return nil, errors.New("the GML file has a node without an id")
		}
		if _, twice := d.attributes[id]; twice {
			return nil, fmt.Errorf("the GML file has two nodes with the id %s", show(id))
		}
		d.declare(id, others)
	}
	directed, _ := takeValue("directed", valuesOf(graphs[0]))
	for _, e := range listsCalled("edge", graphs[0]) {
		source, others := takeValue("source", valuesOf(e))
		target, others := takeValue("target", others)
		if err := d.joinDeclared(textfile.GML, draftLink{[2]string{source, target}, directed == "1", others}); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func listsCalled(key string, pairs []gmlPair) (lists [][]gmlPair) {
	for _, p := range pairs {
		if p.isList && strings.EqualFold(p.key, key) {
			lists = append(lists, p.list)
		}
	}
	return lists
}

func valuesOf(pairs []gmlPair) (values []attribute) {
	for _, p := range pairs {
		if !p.isList {
			values = append(values, p.attribute)
		}
	}
	return values
}

func takeValue(key string, all []attribute) (value string, others []attribute) {
	for _, a := range all {
		if strings.EqualFold(a.key, key) {
			value = a.value
		} else {
			others = append(others, a)
		}
	}
	return value, others
}

// list reads pairs up to the closing bracket, or at depth 0 to the end of the text.
func (r *gmlReader) list(depth int) (pairs []gmlPair, _ error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("lists are nested deeper than the limit of %d", maxDepth)
	}
	for {
		key := r.token()
		switch {
		case key == "" && depth == 0, key == "]" && depth > 0:
			return pairs, nil
		case key == "":
			return nil, errors.New("the file ends before a list is closed with ]")
		case !unicode.IsLetter(rune(key[0])) && key[0] != '_':
			return nil, fmt.Errorf("%.40q is not a key: put quotes around a value with spaces", key)
		}
		pair, err := r.value(key, depth)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
}

func (r *gmlReader) value(key string, depth int) (pair gmlPair, err error) {
	pair.key, pair.value = key, r.token()
	switch {
	case pair.value == "[":
		pair.isList = true
		pair.list, err = r.list(depth + 1)
	case pair.value == "" || pair.value == "]":
		err = fmt.Errorf("the key %.40q has no value: put quotes around a value with spaces", key)
	case pair.value == `"`:
		err = errors.New("a quote is not closed")
	case pair.value[0] == '"':
		pair.value = html.UnescapeString(strings.Trim(pair.value, `"`))
	}
	return pair, err
}

// token is a bracket, a word, or a string with its quotes. It is empty at the end.
func (r *gmlReader) token() string {
	for {
		r.take(len(r.rest) - len(strings.TrimLeftFunc(r.rest, unicode.IsSpace)))
		if !strings.HasPrefix(r.rest, "#") {
			break
		}
		comment, _, _ := strings.Cut(r.rest, "\n")
		r.take(len(comment))
	}
	if strings.HasPrefix(r.rest, `"`) {
		return r.take(strings.IndexByte(r.rest[1:], '"') + 2)
	}
	end := strings.IndexFunc(r.rest, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`[]"`, c) })
	if end < 0 {
		return r.take(len(r.rest))
	}
	return r.take(max(end, 1))
}

func (r *gmlReader) take(bytes int) string {
	taken := r.rest[:bytes]
	r.rest, r.line = r.rest[bytes:], r.line+strings.Count(taken, "\n")
	return taken
}
