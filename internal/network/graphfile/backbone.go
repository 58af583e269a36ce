package graphfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lossybench/lossybench/internal/base/textfile"
	"github.com/lossybench/lossybench/internal/network/link"
)

// MaxBytes is the size of the largest file of routers.
const MaxBytes = 16 << 20

// A Backbone is the routers and edges of a file, before any node is placed on it.
type Backbone struct {
	// Reading says what was taken from the file, what was assumed and what was ignored.
	Reading []string
	// Doubt, if set, says how else the file could be read.
	Doubt error
	// Worst has each setting from the edge that is worst in it.
	Worst link.Model

	routers []link.Router
	edges   []link.Edge
	// up and down are the edges from and to a node at each router.
	up, down []link.Model
}

// Place puts the nodes on the routers in turn.
func (b *Backbone) Place(nodes int) *link.Graph {
	g := &link.Graph{Nodes: nodes, Routers: b.routers, Edges: slices.Clone(b.edges)}
	for i := range nodes {
		at := i % len(b.routers)
		node, router := link.Vertex(i+1), link.RouterAt(at)
		g.Edges = append(g.Edges, link.Edge{From: node, To: router, Model: b.up[at]}, link.Edge{From: router, To: node, Model: b.down[at]})
	}
	return g
}

// A backboneReader gives meaning to a draft's attributes.
type backboneReader struct {
	Backbone
	given    []link.Setting
	reserved func(name string) bool
	vertices map[string]link.Vertex
	notes    notes
	// lackDelay lists the edges whose delay is still to be found.
	lackDelay []int
	// unreadDelay describes the first attribute that could have been meant as a delay.
	unreadDelay string
	// withComma is the first value with a decimal comma, and grouped the first that is like 1.000.
	withComma, grouped string
}

// ParseBackbone reads a file as routers and edges. The given settings hold for every edge, in
// place of what the file says. No router gets a name that is reserved.
func ParseBackbone(text string, given []link.Setting, reserved func(name string) bool) (*Backbone, error) {
	d, err := read(text)
	if err != nil {
		return nil, err
	}
	ids := d.ids()
	switch {
	case len(ids) == 0:
		return nil, errors.New("the file has no routers: write one edge a line, like `paris rome 12ms`")
	case len(ids) > link.MaxRouters:
		return nil, fmt.Errorf("the file has %d routers, more than the limit of %d", len(ids), link.MaxRouters)
	case len(d.links) > link.MaxEdges:
		return nil, fmt.Errorf("the file has %d edges, more than the limit of %d", len(d.links), link.MaxEdges)
	}
	r := backboneReader{given: given, reserved: reserved, vertices: map[string]link.Vertex{}}
	r.Doubt = d.doubt
	for _, id := range ids {
		if err := r.addRouter(id, d.attributes[id]); err != nil {
			return nil, fmt.Errorf("node %s: %w", show(id), err)
		}
	}
	r.makeNamesUnique(ids)
	for _, l := range d.links {
		if err := r.addEdge(l); err != nil {
			return nil, fmt.Errorf("the edge from %s to %s: %w", show(l.ends[0]), show(l.ends[1]), err)
		}
	}
	if r.withComma != "" && r.grouped != "" {
		return nil, fmt.Errorf("%.20q has a decimal comma, so the point in %.20q could mark thousands: write all decimals with a point, and no mark for thousands", r.withComma, r.grouped)
	}
	if err := r.findDelays(); err != nil {
		return nil, err
	}
	r.sumUp(len(d.links))
	return &r.Backbone, nil
}

func (r *backboneReader) addRouter(id string, attributes []attribute) error {
	label := id
	place := link.Place{Latitude: math.NaN(), Longitude: math.NaN()}
	var up, down link.Model
	for _, a := range attributes {
		var err error
		coordinate, limit := coordinateOf(a.key, &place)
		switch m := meaningOf(a.key); {
		case textfile.IsMissing(a.value):
		case coordinate != nil:
			*coordinate, err = parseDegrees(a, limit)
		case strings.EqualFold(a.key, "label") || strings.EqualFold(a.key, "name"):
			label = a.value
		case (m.setting == uplinkRate || m.setting == downRate) && r.liftsRates():
			r.notes.replaced.add("rate")
		case m.setting == uplinkRate:
			err = r.take(&up, a, m, "the rate at which a node sends")
		case m.setting == downRate:
			err = r.take(&down, a, m, "the rate at which a node receives")
		default:
			r.notes.ignore(a.key)
		}
		if err != nil {
			return err
		}
	}
	router := link.Router{Name: link.RouterName(label)}
	if !math.IsNaN(place.Latitude + place.Longitude) {
		router.Place = &place
	}
	r.vertices[id] = link.RouterAt(len(r.routers))
	r.routers, r.up, r.down = append(r.routers, router), append(r.up, up), append(r.down, down)
	return nil
}

// makeNamesUnique adds the id to a label that several routers have.
func (r *backboneReader) makeNamesUnique(ids []string) {
	uses := map[string]int{}
	for _, router := range r.routers {
		uses[router.Name]++
	}
	for i, router := range r.routers {
		if uses[router.Name] == 1 && !r.reserved(router.Name) {
			continue
		}
		name := link.RouterName(router.Name + "_" + ids[i])
		for n := 2; uses[name] > 0; n++ {
			name = fmt.Sprintf("%s_%d", router.Name, n)
		}
		r.routers[i].Name, uses[name] = name, 1
	}
}

func (r *backboneReader) take(into *link.Model, a attribute, m meaning, what string) error {
	value, bare, err := m.spell(a.value)
	if err == nil {
		err = m.set(into, value)
	}
	if err != nil {
		return fmt.Errorf("%.40s: %w", a.key, cmp.Or(errors.Unwrap(err), err))
	}
	if strings.Contains(a.value, ",") {
		r.withComma = cmp.Or(r.withComma, a.value)
	}
	if groupedByPoint().MatchString(a.value) {
		r.grouped = cmp.Or(r.grouped, a.value)
	}
	r.notes.took.add(fmt.Sprintf("%s from %s", what, cmp.Or(shorten(a.key), "a column")))
	if bare && m.assumed {
		r.notes.assumed.add(fmt.Sprintf("%s is in %s", shorten(a.key), m.unit))
	}
	return nil
}

// settingOf is the link setting that a meaning makes.
func settingOf(m meaning) string {
	if m.setting == roundTrip {
		return "delay"
	}
	return m.setting
}

func (r *backboneReader) isGiven(setting string) bool {
	return slices.ContainsFunc(r.given, func(s link.Setting) bool { return s.Key == setting || setting == "rate" && s.Key == "rate-trace" })
}

// liftsRates says that the given rate is no limit, which holds for the rates of the nodes too.
func (r *backboneReader) liftsRates() bool {
	given := link.Model{Rate: link.MinRate}
	given.Apply(r.given)
	return given.Rate == 0 && given.RateTrace == ""
}

// readModel lets a key that names its setting win over a label. It returns the settings that the edge has.
func (r *backboneReader) readModel(attributes []attribute) (model link.Model, has map[string]bool, _ error) {
	has = map[string]bool{}
	for _, freeText := range []bool{false, true} {
		for _, a := range attributes {
			if isFreeText(a.key) != freeText || a.value == "" {
				continue
			}
			m, written := meaningOf(a.key), a
			if freeText {
				m, a.value = byUnit(a.value)
			}
			switch setting := settingOf(m); {
			case setting == "" || setting == uplinkRate || setting == downRate:
				r.ignoreOnEdge(written)
			case r.isGiven(setting):
				r.notes.replaced.add(setting)
			case has[setting] && !freeText:
				return model, nil, fmt.Errorf("%.40s gives its %s for the second time: keep one", a.key, setting)
			case !has[setting]:
				has[setting] = true
				if err := r.take(&model, a, m, "the "+setting); err != nil {
					return model, nil, err
				}
			}
		}
	}
	return model, has, nil
}

func (r *backboneReader) ignoreOnEdge(a attribute) {
	r.notes.ignore(a.key)
	switch {
	case r.unreadDelay != "":
	case isNumber(a.value) && (a.key == "" || strings.EqualFold(a.key, "weight")):
		r.unreadDelay = fmt.Sprintf("a weight such as %.20s has no unit: write it like 5ms,", a.value)
	case textfile.HasWord(a.key, "delay", "latency", "rtt", "ping"):
		r.unreadDelay = fmt.Sprintf("the name %.40q is not understood:", a.key)
	}
}

func (r *backboneReader) addEdge(l draftLink) error {
	model, has, err := r.readModel(l.attributes)
	if err != nil {
		return err
	}
	from, to := r.vertices[l.ends[0]], r.vertices[l.ends[1]]
	if from == to && len(l.attributes) == 0 {
		r.notes.ignored.add("an edge from a router to itself")
		return nil
	}
	model.Apply(r.given)
	add := func(from, to link.Vertex) {
		if !has["delay"] && !r.isGiven("delay") && from != to {
			r.lackDelay = append(r.lackDelay, len(r.edges))
		}
		r.edges = append(r.edges, link.Edge{From: from, To: to, Model: model})
	}
	add(from, to)
	if !l.oneWay && from != to {
		add(to, from)
	}
	return nil
}

// findDelays goes by the routers' places for the edges that have no delay.
func (r *backboneReader) findDelays() error {
	if len(r.lackDelay) == 0 {
		return nil
	}
	guessed := guessPlaces(r.routers, r.edges)
	hasPlaces := slices.ContainsFunc(r.routers, func(router link.Router) bool { return router.Place != nil })
	if !hasPlaces && len(r.lackDelay) == len(r.edges) {
		if r.unreadDelay != "" {
			return fmt.Errorf("the edges have no delay, and %s call its column or attribute delay_ms, or give every edge one --delay", r.unreadDelay)
		}
		r.notes.assumed.add("no edge has a delay, since neither the file nor --delay gives one")
		return nil
	}
	for _, i := range r.lackDelay {
		e := &r.edges[i]
		from, to := r.routers[e.From.RouterIndex()], r.routers[e.To.RouterIndex()]
		if from.Place == nil || to.Place == nil {
			return fmt.Errorf("the edge from %s to %s has no delay, and its routers have no latitude and longitude: add either, or give every edge one --delay", from.Name, to.Name)
		}
		e.Delay = fibreDelay(*from.Place, *to.Place)
	}
	r.notes.assumed.add("an edge without a delay is a fibre along the great circle between its routers, at 200 km a millisecond")
	if guessed > 0 {
		r.notes.assumed.add(fmt.Sprintf("each router without coordinates (%d of them) is in the middle of its neighbours", guessed))
	}
	return nil
}
