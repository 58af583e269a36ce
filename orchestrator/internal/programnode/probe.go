package programnode

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/network/stack"
)

const (
	// A probe costs the program time, so held roles are probed at the fast pace
	// only while a new holder is awaited, and for longestHurry at most.
	fastProbePause = 20 * time.Millisecond
	slowProbePause = 500 * time.Millisecond
	longestHurry   = 30 * time.Second
	probeTimeout   = 5 * time.Second
	maxProbeBytes  = 16 << 20
)

// A probePace is the pause between probes of held roles.
type probePace struct {
	mu         sync.Mutex
	hurryUntil time.Time
}

func (p *probePace) set(hurry bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hurryUntil = time.Now(); hurry {
		p.hurryUntil = p.hurryUntil.Add(longestHurry)
	}
}

func (p *probePace) hurried() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Before(p.hurryUntil)
}

func (p *probePace) wait() {
	for range slowProbePause / fastProbePause {
		if time.Sleep(fastProbePause); p.hurried() {
			return
		}
	}
}

func (r *runtime) startProbes() {
	if r.role.Ready != nil {
		if ask := r.prober(*r.role.Ready); ask != nil {
			go r.awaitReady(ask)
		}
	}
	for name, probe := range r.role.Holds {
		if ask := r.prober(probe); ask != nil && r.probeHolds {
			go r.watchRole(name, ask)
		}
	}
}

// mayProbe waits while the node is paused, and says whether it is still alive.
func (r *runtime) mayProbe() bool {
	r.host.Gate.Pass()
	select {
	case <-r.host.Gone:
		return false
	default:
		return true
	}
}

func (r *runtime) awaitReady(ask func() bool) {
	for ; !r.ready.Load() && r.mayProbe(); time.Sleep(fastProbePause) {
		if ask() {
			r.report(program.Event{Kind: program.Ready})
		}
	}
}

func (r *runtime) watchRole(name string, ask func() bool) {
	for held := false; r.mayProbe(); r.pace.wait() {
		asked := time.Now()
		holds := ask()
		// The node may have been paused meanwhile, and has then not given up its role.
		if time.Since(asked) >= probeTimeout && r.mayProbe() {
			holds = ask()
		}
		if holds == held {
			continue
		}
		held = holds
		kind := program.Releases
		if held {
			kind = program.Holds
		}
		r.report(program.Event{Kind: kind, Text: name})
	}
}

// prober returns nil if there is nothing to ask.
func (r *runtime) prober(p role.Probe) func() bool {
	switch {
	case p.URL != "":
		client := &http.Client{Timeout: probeTimeout, Transport: &http.Transport{DialContext: r.dialSelf, DisableCompression: true}}
		return func() bool { return askURL(client, p) }
	case p.Port != 0:
		return func() bool { return r.machine.Listens(p.Port) }
	case p.Command != nil:
		return func() bool { return r.succeeds(p.Command) }
	}
	return nil
}

// dialSelf reaches a program on whichever of the node's two addresses it listens.
func (r *runtime) dialSelf(ctx context.Context, _, address string) (conn net.Conn, err error) {
	_, portText, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	for _, own := range []netip.Addr{stack.Address(r.host.Network.Node), netip.AddrFrom4([4]byte{127, 0, 0, 1})} {
		if conn, err = r.machine.Dial(ctx, netip.AddrPortFrom(own, uint16(port))); err == nil {
			break
		}
	}
	return conn, err
}

func askURL(client *http.Client, p role.Probe) bool {
	response, err := client.Get(p.URL)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxProbeBytes))
	return err == nil && response.StatusCode/100 == 2 && (p.Metric == "" || metricIsSet(string(body), p.Metric))
}

// metricIsSet says that a page in Prometheus's text format gives a metric a value other than 0.
func metricIsSet(page, name string) bool {
	for line := range strings.Lines(page) {
		rest, found := strings.CutPrefix(line, name)
		if !found || strings.IndexAny(rest, "{ \t") != 0 {
			continue
		}
		if fields := strings.Fields(rest[strings.LastIndexByte(rest, '}')+1:]); len(fields) > 0 {
			if value, _ := strconv.ParseFloat(fields[0], 64); value > 0 || value < 0 {
				return true
			}
		}
	}
	return false
}

func (r *runtime) succeeds(command []string) bool {
	succeeded, err := r.machine.Succeeds(r.command(command), probeTimeout)
	if err != nil {
		r.report(program.Event{Kind: program.Malformed, Text: "has a probe that cannot run: " + err.Error()})
	}
	return succeeded
}
