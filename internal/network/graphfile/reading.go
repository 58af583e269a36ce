package graphfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/network/link"
)

// mostListed bounds each list in what is said about a file.
const mostListed = 8

// notes gathers how a file was read.
type notes struct{ took, replaced, assumed, ignored phrases }

// phrases holds the first few that differ, and one more if there are more.
type phrases []string

func (p *phrases) add(phrase string) {
	if len(*p) <= mostListed && !slices.Contains(*p, phrase) {
		*p = append(*p, phrase)
	}
}

func (p phrases) join(separator string) string {
	if len(p) > mostListed {
		return strings.Join(p[:mostListed], separator) + " and more"
	}
	return strings.Join(p, separator)
}

func (n *notes) ignore(key string) {
	n.ignored.add(cmp.Or(shorten(key), "a column without a header or a unit"))
}

// shorten makes a file's key safe to print.
func shorten(key string) string { return strings.Trim(fmt.Sprintf("%.40q", key), `"`) }

func (r *backboneReader) sumUp(edges int) {
	shortest, unlimited := time.Duration(math.MaxInt64), 0
	pairs := map[[2]link.Vertex]bool{}
	for _, e := range r.edges {
		r.Worst, shortest = r.Worst.Worse(e.Model), min(shortest, e.Delay)
		pairs[[2]link.Vertex{e.From, e.To}] = true
		if e.Rate == 0 {
			unlimited++
		}
	}
	size := fmt.Sprintf("%s and %s", count(len(r.routers), "router"), count(edges, "edge"))
	if !r.isGiven("delay") && r.Worst.Delay > 0 {
		size += fmt.Sprintf(", with one-way delays from %v to %v", shortest, r.Worst.Delay)
	}
	if !r.isGiven("rate") && r.Worst.Rate > 0 {
		rate, _ := link.Find("rate")
		size += fmt.Sprintf(", and a lowest rate of %s", rate.Of(link.Record{Model: r.Worst}).Text)
	}
	switch {
	case r.isGiven("rate"):
	case unlimited == len(r.edges):
		r.notes.assumed.add("no edge has a rate limit")
	case unlimited > 0:
		r.notes.assumed.add("the edges without a rate have no limit")
	}
	if len(pairs) < len(r.edges) {
		r.notes.assumed.add("of several edges between two routers, only the quickest carries traffic")
	}
	var names phrases
	for _, router := range r.routers {
		names.add(router.Name)
	}
	r.Reading = []string{size, "nodes 1, 2 and so on are at " + names.join(", ")}
	say := func(what string, list phrases, separator string) {
		if len(list) > 0 {
			r.Reading = append(r.Reading, what+list.join(separator))
		}
	}
	say("took ", r.notes.took, ", ")
	say("the link settings replace the file's ", r.notes.replaced, ", ")
	say("assumed that ", r.notes.assumed, "; ")
	say("ignored ", r.notes.ignored, ", ")
}
