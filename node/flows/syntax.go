package flows

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/units"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

const mostFlows = 256

// A pair is a sender and its receiver.
type pair struct{ from, to node.ID }

func (p pair) String() string { return fmt.Sprintf("%d>%d", p.from, p.to) }

func (p pair) fits(nodes int) error {
	last := int(max(p.from, p.to))
	if last > nodes {
		return fmt.Errorf("%s needs --nodes %d or more", p, last)
	}
	return nil
}

func parsePair(text string) (pair, error) {
	sender, receiver, _ := strings.Cut(strings.TrimSpace(text), ">")
	from, fromErr := strconv.ParseUint(sender, 10, 16)
	to, toErr := strconv.ParseUint(receiver, 10, 16)
	if fromErr != nil || toErr != nil || from == 0 || to == 0 || from == to {
		return pair{}, fmt.Errorf("%.40q does not name two different nodes: write the sender, > and the receiver without spaces, as in 1>3, and put quotes around it in a shell", text)
	}
	return pair{node.ID(from), node.ID(to)}, nil
}

func respellPair(text string) (string, error) {
	p, err := parsePair(text)
	return p.String(), err
}

// A flow is written as in 1>3:tcp/cubic@5s. An empty transport or congestion control is the cell's.
type flow struct {
	pair
	transport, congestion string
	start                 time.Duration
}

func (f flow) String() string {
	text := f.pair.String()
	if f.transport != "" {
		text += ":" + f.transport
	}
	if f.congestion != "" {
		text += "/" + f.congestion
	}
	if f.start > 0 {
		text += "@" + f.start.String()
	}
	return text
}

func parseFlow(text string) (f flow, err error) {
	rest, start, late := strings.Cut(strings.ToLower(text), "@")
	ends, carrier, named := strings.Cut(rest, ":")
	if f.pair, err = parsePair(ends); err != nil {
		return f, err
	}
	if late {
		if f.start, err = units.ParseDuration(start); err != nil {
			return f, fmt.Errorf("the start of %.40q: %w", text, err)
		}
	}
	if !named {
		return f, nil
	}
	name, congestion, chosen := strings.Cut(carrier, "/")
	params := map[string]string{}
	if chosen {
		params["tcp-congestion"] = congestion
	}
	if _, err := transport.Configure(name, params); err != nil {
		return f, fmt.Errorf("the flow %.40q: %w; write it as in 1>3:quic or 1>3:tcp/cubic", text, err)
	}
	if !(transport.Settings{Name: name}).Ordered() {
		return f, fmt.Errorf("the flow %.40q: %s carries datagrams, and a flow needs a stream; cross-traffic adds a load without congestion control", text, name)
	}
	f.transport, f.congestion = name, congestion
	return f, nil
}

func parseFlows(text string) ([]flow, error) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return nil, errors.New("name at least one flow, as in 1>2")
	}
	if len(words) > mostFlows {
		return nil, fmt.Errorf("%d flows are more than the limit of %d", len(words), mostFlows)
	}
	flows := make([]flow, len(words))
	for i, word := range words {
		var err error
		if flows[i], err = parseFlow(word); err != nil {
			return nil, err
		}
	}
	return flows, nil
}

func respellFlows(text string) (string, error) {
	flows, err := parseFlows(text)
	words := make([]string, len(flows))
	for i, f := range flows {
		words[i] = f.String()
	}
	return strings.Join(words, " "), err
}

// defaultFlows crosses the middle of a dumbbell, whichever side has the odd node.
func defaultFlows(cell node.Sweep) string {
	nodes := max(cell.MaxNodes, 2)
	var words []string
	for from := 1; from <= nodes/2; from++ {
		words = append(words, pair{node.ID(from), node.ID(from + (nodes+1)/2)}.String())
	}
	return strings.Join(words, " ")
}

func defaultPing(cell node.Sweep) string {
	flows, err := parseFlows(cell.Params.String("flows"))
	if err != nil {
		return ""
	}
	return flows[0].pair.String()
}
