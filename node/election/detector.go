package election

import (
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// A detector suspects the peers that it watches when they fall silent or their
// link breaks. It does nothing in a trial without faults.
//
// It counts silence in its own heartbeats rather than on the clock, so that a
// node which was paused or starved does not blame its peers for the gap.
type detector struct {
	period     time.Duration // 0 when off
	maxSilence int
	watched    []node.ID
	silence    map[node.ID]int
}

func newDetector(setup node.Setup) detector {
	if !setup.Faults {
		return detector{}
	}
	period := setup.Params.Duration(paramHeartbeat)
	return detector{period: period, maxSilence: int((setup.Params.Duration(paramSuspectAfter) + period - 1) / period)}
}

func (d *detector) on() bool { return d.period > 0 }

// start staggers the nodes' heartbeats, which would otherwise come in bursts.
func (d *detector) start(env node.Env) {
	if d.on() {
		env.SetTimer(timerHeartbeat, time.Duration(env.Rand().Int64N(int64(d.period))))
	}
}

// watch replaces the watched peers, and keeps what it knows of those that stay.
func (d *detector) watch(peers ...node.ID) {
	if !d.on() || slices.Equal(peers, d.watched) {
		return
	}
	silence := make(map[node.ID]int, len(peers))
	for _, peer := range peers {
		silence[peer] = d.silence[peer]
	}
	d.watched, d.silence = peers, silence
}

func (d *detector) suspects(peer node.ID) bool { return d.silence[peer] > d.maxSilence }

// heard takes any message as a sign of life, and says if it ended a suspicion.
func (d *detector) heard(peer node.ID) (returned bool) {
	returned = d.suspects(peer)
	if d.silence[peer] > 0 {
		d.silence[peer] = 0
	}
	return returned
}

// tick handles timerHeartbeat, and says if it brought a new suspicion.
func (d *detector) tick(env node.Env) (suspected bool) {
	env.SetTimer(timerHeartbeat, d.period)
	for _, peer := range d.watched {
		if d.silence[peer] < d.maxSilence {
			d.silence[peer]++
		} else if d.suspect(env, peer) {
			suspected = true
		}
	}
	return suspected
}

// suspect gives up on a peer, and says if that is news.
func (d *detector) suspect(env node.Env, peer node.ID) bool {
	if _, watched := d.silence[peer]; !watched || d.suspects(peer) {
		return false
	}
	d.silence[peer] = d.maxSilence + 1
	node.ReportSuspicion(env, peer)
	return true
}
