// Package stack reads the XML that describes a quality of service: which
// layers a group runs, and with what settings.
package stack

import (
	_ "embed" // for the built-in stacks
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
)

// A Stack is a checked description of a group's layers.
type Stack struct {
	Name string
	// layers refers to those above view synchrony. It is a string so that stacks can be compared.
	layers string
	// Total and Causal are the orders that those layers declare.
	Total, Causal bool
	// LoopBack says that this optional layer is present.
	LoopBack bool
	// Batch is the size at which a batch of multicasts leaves at once.
	Batch int
	// Window bounds the bytes that are sent but not yet delivered everywhere.
	// The members that are sending share it.
	Window int
	// EvictAfter is how long a member may hold the group up.
	EvictAfter time.Duration
}

// MaxName is the longest name of a QoS.
const MaxName = 64

const (
	maxBatch             = 512 << 10
	minWindow, maxWindow = 1 << 10, 16 << 20
	minEvict, maxEvict   = 10 * time.Millisecond, 24 * time.Hour
)

// Code describes a stack as servers store it and tell it to clients.
func (s *Stack) Code(c *wire.Codec) {
	c.String(&s.Name, MaxName)
	c.String(&s.layers, maxLayerBytes)
	c.Bool(&s.Total)
	c.Bool(&s.Causal)
	c.Bool(&s.LoopBack)
	wire.Int(c, &s.Batch)
	wire.Int(c, &s.Window)
	wire.Int(c, &s.EvictAfter)
	c.Require(s.Batch <= maxBatch && s.Window <= maxWindow && s.EvictAfter <= maxEvict)
}

// Group returns the name of the group that has a number and runs this stack.
func (s Stack) Group(number uint16) wire.Group {
	c := wire.Writer(nil)
	s.Code(&c)
	return wire.Group(crc32.ChecksumIEEE(c.Bytes())<<16 | uint32(number))
}

var (
	//go:embed sv.xml
	viewSynchronyXML string
	//go:embed sv-ot.xml
	totalOrderXML string
	//go:embed sv-causal.xml
	causalOrderXML string
	//go:embed servers.xml
	serversXML string
)

// The built-in stacks that a file describes.
var (
	ViewSynchrony = sync.OnceValue(func() Stack { return mustParse(viewSynchronyXML, clientLayers) })
	TotalOrder    = sync.OnceValue(func() Stack { return mustParse(totalOrderXML, clientLayers) })
	Causal        = sync.OnceValue(func() Stack { return mustParse(causalOrderXML, clientLayers) })
	// Servers is the stack of the servers' own group, and is no QoS.
	Servers = sync.OnceValue(func() Stack { return mustParse(serversXML, serverLayers) })
)

// Durable returns the QoS whose publications go through the stores. Its clients join
// no view, so it has no layers and no file describes it.
func Durable() Stack { return Stack{Name: "durable", Total: true, LoopBack: true} }

// IsDurable says that this is the QoS of [Durable].
func (s Stack) IsDurable() bool { return s == Durable() }

// Reserved returns the paper's sv and sv+ot, for each of which the servers keep a group free.
func Reserved() []Stack { return []Stack{ViewSynchrony(), TotalOrder()} }

func builtIn() []Stack { return append(Reserved(), Causal(), Durable()) }

// Named returns a built-in QoS.
func Named(name string) (Stack, error) {
	var names []string
	for _, s := range builtIn() {
		if strings.EqualFold(strings.TrimSpace(name), s.Name) {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return Stack{}, suggest.Unknown("QoS", name, names)
}

func mustParse(text string, layers []string) Stack {
	s, err := parse(text, layers, slices.DeleteFunc(available(), func(l Layer) bool { return l.Registered }))
	if err != nil {
		panic(err)
	}
	return s
}
