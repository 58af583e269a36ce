package link

// A Requirement says what a setting needs beside it to have an effect.
type Requirement struct{ Key, Needs string }

// Requirements lists the settings that do nothing alone.
func Requirements() []Requirement {
	return []Requirement{
		{"burst", "loss"},
		{"jitter-shape", "jitter"},
		{"queue", "rate, rate-trace, node-rate or node-rate-in"},
		{"aqm", "rate, rate-trace, node-rate or node-rate-in"},
		{"ecn", "codel or fq_codel as the aqm of a rate limit"},
		{"cross-traffic", "rate or rate-trace"},
		{"reroute", "a graph"},
		{"local-rtt", "two nodes in a region that the matrix leaves blank on its diagonal"},
	}
}

// NoteEffects adds to effective each of [Requirements] that the network gives,
// as true if it acts on some link. Faults may make any of the changes on any link.
func (n Network) NoteEffects(effective map[string]bool, nodes int, changes []Model) {
	note := func(key string, given, acts bool) {
		if given {
			effective[key] = effective[key] || acts
		}
	}
	var changed Model
	shapeChanged := false
	for _, change := range changes {
		changed, shapeChanged = changed.Worse(n.AtMeanRate(change)), shapeChanged || change.JitterShape != ""
	}
	noteQueue := func(m Model, limited bool) {
		note("queue", m.Queue > 0, limited)
		note("aqm", m.AQM != "", limited)
		note("ecn", m.ECN, limited && m.AQM != "")
	}
	noteLink := func(own Model) {
		m := n.AtMeanRate(own).Worse(changed)
		note("burst", m.Burst > 0, m.Loss > 0)
		note("jitter-shape", own.JitterShape != "" || shapeChanged, m.Jitter > 0)
		note("cross-traffic", m.CrossTraffic > 0, m.Rate > 0)
		noteQueue(m, m.Rate > 0)
	}
	noteQueue(n.Model, n.NodeRate > 0 || n.NodeRateIn > 0)
	note("reroute", n.Reroute > 0, n.Graph != nil)
	if n.Graph != nil {
		for _, e := range n.Graph.Edges {
			noteLink(e.Model)
		}
		return
	}
	for from, to := range n.distinctLinks(nodes) {
		noteLink(n.Between(from, to))
		note("local-rtt", n.LocalRTT > 0, n.Matrix != nil && n.Matrix.RTT[n.regionOf(from)][n.regionOf(to)] == Blank)
	}
}
