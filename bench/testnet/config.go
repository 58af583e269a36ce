package testnet

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/bench/internal/scenario"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	seedVariable = "LOSSYBENCH_SEED"
	// A partition of maxNodes hosts takes half a gigabyte.
	maxNodes = 1000
)

// Config describes a network.
type Config struct {
	// Nodes is the number of hosts. Its default is the number of Names.
	Nodes int
	// Names are those of hosts 1, 2 and so on, in addresses and in faults. In addresses,
	// every host also has a name like "node-1".
	Names []string
	// Link holds the link flags of `lossybench run`, such as "delay=10ms loss=1% rate=10mbit".
	Link string
	// Seed decides which packets are lost, and what "random" selects in a fault. If it is 0,
	// the seed is $LOSSYBENCH_SEED, or else a new one each time. A failure prints it.
	Seed uint64
	// Timeout fails a test that is still running after this much virtual time. Its default is an hour.
	Timeout time.Duration
}

// A plan is a Config that has been checked, with its defaults.
type plan struct {
	Config
	network link.Network
	// warnings name the link settings that have no effect.
	warnings []string
	// named holds the node of each name.
	named map[string][]node.ID
	// ownSeed says that the test has set the seed.
	ownSeed bool
}

func (c Config) resolve() (p plan, err error) {
	p = plan{Config: c, ownSeed: c.Seed != 0}
	p.Nodes = cmp.Or(c.Nodes, len(c.Names))
	switch {
	case p.Nodes < 1 || p.Nodes > maxNodes:
		return p, fmt.Errorf("Config.Nodes must be from 1 to %d, not %d", maxNodes, p.Nodes)
	case len(c.Names) > p.Nodes:
		return p, fmt.Errorf("Config.Names has %d names for %d nodes", len(c.Names), p.Nodes)
	case c.Timeout < 0:
		return p, fmt.Errorf("Config.Timeout is negative: %s", c.Timeout)
	}
	if p.named, err = indexNames(c.Names); err != nil {
		return p, fmt.Errorf("Config.Names: %w", err)
	}
	if p.network, p.warnings, err = parseLink(c.Link, p.Nodes); err != nil {
		return p, fmt.Errorf("Config.Link: %w", err)
	}
	if !p.ownSeed {
		p.Seed, err = chooseSeed()
	}
	return p, err
}

func indexNames(names []string) (map[string][]node.ID, error) {
	named := map[string][]node.ID{}
	hostName := regexp.MustCompile(`^[a-z][a-z0-9.-]*$`)
	for i, name := range names {
		_, unusable := fault.ParseNow("cut " + name + "|" + name)
		switch {
		case !hostName.MatchString(name):
			return nil, fmt.Errorf("%q must start with a small letter, and have only those, digits, dots and hyphens", name)
		case named[name] != nil:
			return nil, fmt.Errorf("two hosts are called %s", name)
		case unusable != nil || fault.IsCommonWord(name) || name == "localhost" || stack.NodeNamed(name) != 0:
			return nil, fmt.Errorf("%q already has a meaning in addresses or faults", name)
		}
		named[name] = []node.ID{node.ID(i + 1)}
	}
	return named, nil
}

func parseLink(text string, nodes int) (_ link.Network, warnings []string, _ error) {
	var draft scenario.Draft
	for word := range strings.FieldsSeq(text) {
		key, value, paired := strings.Cut(word, "=")
		if !paired {
			return link.Network{}, nil, fmt.Errorf("%q is not KEY=VALUE: write the settings like \"delay=10ms loss=1%%\"", word)
		}
		draft.LinkFlag(key, value)
	}
	return draft.Network(nodes, nil)
}

func chooseSeed() (uint64, error) {
	text := os.Getenv(seedVariable)
	if text == "" {
		return uint64(rand.Uint32()) + 1, nil
	}
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s must be a whole number, not %q", seedVariable, text)
	}
	return seed, nil
}

func (p plan) takesNoTime() bool {
	worst := p.network.Worst(p.Nodes)
	return worst.Delay == 0 && worst.Jitter == 0 && worst.Rate == 0 && p.network.NodeRate == 0 && p.network.NodeRateIn == 0
}

func (p plan) howToRepeat() string {
	if p.ownSeed {
		return fmt.Sprint("testnet: the seed was ", p.Seed)
	}
	return fmt.Sprintf("testnet: to get the same losses again, run this test with %s=%d", seedVariable, p.Seed)
}
