package election

import (
	"cmp"
	"slices"

	"github.com/lossybench/lossybench/internal/node"
)

// What a vote says becomes of its link.
const (
	linkKept = iota
	linkPruned
	// linkToChild is pruned by a node that retires, and later carries the result to it.
	linkToChild
)

type yoyoMessage struct {
	from               node.ID
	kind               node.Kind
	iteration, content int
}

type yoyoLink struct {
	peer node.ID
	// in says that the link points to this node.
	in bool
	// value, yes and fate are what the link carried in this iteration.
	value node.ID
	yes   bool
	fate  int
}

type yoyoPhase int

const (
	awaitingSetup yoyoPhase = iota
	awaitingValues
	awaitingVotes
	awaitingLeader
)

// A yoyoRun is one node's part in one run of the algorithm on a fixed graph.
type yoyoRun struct {
	env    node.Env
	epoch  int
	belief *belief

	links    []yoyoLink // those not yet pruned, by peer
	children []node.ID

	iteration int
	phase     yoyoPhase
	missing   int // messages, before the phase is over
	minimum   node.ID
	// early holds values from neighbours that are already in the next iteration.
	early []yoyoMessage
}

// startRun points each link from the lower id to the higher.
func startRun(env node.Env, epoch int, neighbours []node.ID, b *belief) *yoyoRun {
	r := &yoyoRun{env: env, epoch: epoch, belief: b, missing: len(neighbours)}
	for _, peer := range neighbours {
		r.links = append(r.links, yoyoLink{peer: peer, in: peer < env.Self()})
		r.send(peer, yoyoSetup, int(env.Self()))
	}
	r.advance()
	return r
}

func (r *yoyoRun) send(to node.ID, kind node.Kind, content int) {
	r.env.Send(to, message(kind, r.epoch, r.iteration, content))
}

func (r *yoyoRun) receive(m yoyoMessage) {
	switch {
	case m.kind == yoyoLeader:
		r.announce(node.ID(m.content))
	case m.iteration > r.iteration:
		r.early = append(r.early, m)
	default:
		r.record(m)
		r.advance()
	}
}

func (r *yoyoRun) record(m yoyoMessage) {
	i, found := slices.BinarySearchFunc(r.links, m.from, func(l yoyoLink, peer node.ID) int { return cmp.Compare(l.peer, peer) })
	if !found {
		return // It was meant for this node's last incarnation, and a new epoch is coming.
	}
	r.missing--
	switch link := &r.links[i]; m.kind {
	case yoyoYo:
		link.value = node.ID(m.content)
	case yoyoYes, yoyoNo:
		link.yes, link.fate = m.kind == yoyoYes, m.content
	}
}

func (r *yoyoRun) advance() {
	for r.missing == 0 && r.phase != awaitingLeader {
		switch r.phase {
		case awaitingSetup:
			r.beginIteration()
		case awaitingValues:
			r.sendMinimum()
		case awaitingVotes:
			r.vote()
		}
	}
}

// beginIteration makes a source that is left without links the leader.
func (r *yoyoRun) beginIteration() {
	if len(r.links) == 0 {
		r.announce(r.env.Self())
		return
	}
	r.iteration++
	r.phase = awaitingValues
	for _, link := range r.links {
		if link.in {
			r.missing++
		}
	}
	for _, m := range r.early {
		r.record(m)
	}
	r.early = r.early[:0]
}

// sendMinimum is YO-. A source sends its own id, and any other node the least that came in.
func (r *yoyoRun) sendMinimum() {
	r.minimum = 0
	for _, link := range r.links {
		if link.in && (r.minimum == 0 || link.value < r.minimum) {
			r.minimum = link.value
		}
	}
	r.phase = awaitingVotes
	for _, link := range r.links {
		if !link.in {
			r.send(link.peer, yoyoYo, int(cmp.Or(r.minimum, r.env.Self())))
			r.missing++
		}
	}
}

// vote is -YO, with its pruning.
func (r *yoyoRun) vote() {
	allYes, outLinks := true, 0
	for _, link := range r.links {
		if !link.in && link.fate == linkKept {
			allYes, outLinks = allYes && link.yes, outLinks+1
		}
	}
	// Of the in-links that carried one value, the lowest neighbour's is kept.
	kept := map[node.ID]node.ID{}
	for _, link := range r.links {
		if link.in && kept[link.value] == 0 {
			kept[link.value] = link.peer
		}
	}
	retiring := len(kept) == 1 && outLinks == 0
	for i := range r.links {
		link := &r.links[i]
		if !link.in {
			continue
		}
		if kept[link.value] != link.peer {
			link.fate = linkPruned
		} else if retiring {
			link.fate = linkToChild
		}
		if link.yes = allYes && link.value == r.minimum; link.yes {
			r.send(link.peer, yoyoYes, link.fate)
		} else {
			r.send(link.peer, yoyoNo, link.fate)
		}
	}
	r.pruneAndFlip()
	if retiring {
		r.phase = awaitingLeader
	} else {
		r.beginIteration()
	}
}

func (r *yoyoRun) pruneAndFlip() {
	left := r.links[:0]
	for _, link := range r.links {
		switch {
		case link.fate == linkKept:
			left = append(left, yoyoLink{peer: link.peer, in: link.in == link.yes})
		case link.fate == linkToChild && !link.in:
			r.children = append(r.children, link.peer)
		}
	}
	r.links = left
}

func (r *yoyoRun) announce(winner node.ID) {
	r.phase = awaitingLeader
	r.belief.follow(r.env, winner)
	for _, child := range r.children {
		r.send(child, yoyoLeader, int(winner))
	}
}
