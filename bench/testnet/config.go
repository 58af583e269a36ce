package testnet

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/engine/fault"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
)

const (
	seedVariable = "LOSSYBENCH_SEED"
	// maxNodes hosts take about a gigabyte.
	maxNodes = 10_000
)

// Config describes a network.
type Config struct {
	// Nodes is the number of hosts. Its default is the number of Names.
	Nodes int
	// Names are those of hosts 1, 2 and so on, in addresses and in faults. In addresses,
	// every host also has a name like "node-1".
	Names []string
	// Link holds the settings of every link, such as "delay=10ms loss=1% rate=10mbit".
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
	if p.network, err = parseLink(c.Link, p.Nodes); err != nil {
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

func parseLink(text string, nodes int) (network link.Network, err error) {
	var record link.Record
	var keys []string
	for word := range strings.FieldsSeq(text) {
		key, value, paired := strings.Cut(word, "=")
		setting, known := link.Find(key)
		switch {
		case !paired:
			return network, fmt.Errorf("%q is not KEY=VALUE: write the settings like \"delay=10ms loss=1%%\"", word)
		case !known:
			return network, suggest.Unknown("setting", key, settingNames())
		case slices.Contains(keys, key):
			return network, fmt.Errorf("%s is set twice", key)
		}
		keys = append(keys, key)
		if record, err = setting.With(record, value); err != nil {
			return network, fmt.Errorf("%s: %w", key, err)
		}
	}
	network = link.Network{Model: record.Model, Shared: record.Shared}
	return network, network.Validate(nodes)
}

func settingNames() (names []string) {
	for _, setting := range link.Declarations() {
		if setting.Scope != link.Described {
			names = append(names, setting.Name)
		}
	}
	return names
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
	return p.network.Delay == 0 && p.network.Jitter == 0 && p.network.Rate == 0 && p.network.NodeRate == 0 && p.network.NodeRateIn == 0
}

func (p plan) howToRepeat() string {
	if p.ownSeed {
		return fmt.Sprint("testnet: the seed was ", p.Seed)
	}
	return fmt.Sprintf("testnet: to get the same losses again, run this test with %s=%d", seedVariable, p.Seed)
}
