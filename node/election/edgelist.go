package election

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lossybench/lossybench/node"
)

// parseEdgeList reads one link a line, and refuses a graph that does not connect
// the nodes 1..n. A link may be repeated, in either direction.
func parseEdgeList(text string, n int) ([]node.Link, error) {
	var links []node.Link
	seen := map[node.Link]bool{}
	cellError := regexp.MustCompile(`^"?#(N/A|[A-Z/0]+[!?])`)
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		// A spreadsheet's #REF! or #N/A is a link gone wrong, not a comment.
		if !cellError.MatchString(line) {
			line, _, _ = strings.Cut(line, "#")
		}
		// networkx ends each line with {}.
		words := strings.FieldsFunc(strings.TrimSuffix(strings.TrimSpace(line), "{}"), func(r rune) bool {
			return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r)
		})
		if heading := len(links) == 0 && !slices.ContainsFunc(words, startsWithDigit); heading || len(words) == 0 {
			continue
		}
		link, err := parseLink(words, n)
		if err != nil {
			return nil, fmt.Errorf("line %d, %.40q: %w", i+1, line, err)
		}
		if !seen[link] {
			seen[link], links = true, append(links, link)
		}
	}
	if len(links) == 0 && n > 1 {
		return nil, errors.New("the file has no links: write one link per line, like `1 2`")
	}
	return links, checkConnected(links, n)
}

func startsWithDigit(word string) bool { return '0' <= word[0] && word[0] <= '9' }

func parseLink(words []string, n int) (node.Link, error) {
	if len(words) != 2 {
		return node.Link{}, errors.New("a link is two node ids and nothing else, like `1 2`; start a comment with #")
	}
	var ends [2]node.ID
	for i, word := range words {
		id, err := strconv.Atoi(word)
		if err != nil {
			return node.Link{}, fmt.Errorf("%.20q is not a node id; start a comment with #", word)
		}
		if id < 1 || id > n {
			return node.Link{}, fmt.Errorf("there is no node %d: with --nodes %d the ids are 1..%d", id, n, n)
		}
		ends[i] = node.ID(id)
	}
	if ends[0] == ends[1] {
		return node.Link{}, errors.New("a node cannot link to itself")
	}
	return node.Link{A: min(ends[0], ends[1]), B: max(ends[0], ends[1])}, nil
}

func checkConnected(links []node.Link, n int) error {
	neighbours := make([][]node.ID, n+1)
	for _, l := range links {
		neighbours[l.A], neighbours[l.B] = append(neighbours[l.A], l.B), append(neighbours[l.B], l.A)
	}
	reached := make([]bool, n+1)
	reached[0], reached[1] = true, true
	for queue := []node.ID{1}; len(queue) > 0; queue = queue[1:] {
		for _, peer := range neighbours[queue[0]] {
			if !reached[peer] {
				reached[peer], queue = true, append(queue, peer)
			}
		}
	}
	switch id := slices.Index(reached, false); {
	case id < 0:
		return nil
	case len(neighbours[id]) == 0:
		return fmt.Errorf("the graph is disconnected: --nodes is %d, and no link names node %d", n, id)
	default:
		return fmt.Errorf("the graph is disconnected: no path leads from node 1 to node %d", id)
	}
}
