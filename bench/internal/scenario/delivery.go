package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
)

// sparePatience is added to the longest round trip. It is TCP's least wait too.
const sparePatience = 200 * time.Millisecond

// Delivery says what the cell's transport may do to messages. It leaves out the patience.
func (c Cell) Delivery() node.Delivery { return c.Transport.Delivery(c.network.PacketSize()) }

// checkDelivery matches what the transport promises against what the workload needs.
func (c Cell) checkDelivery() error {
	err := node.CheckDelivery(c.Workload, c.Delivery())
	if err == nil {
		return nil
	}
	name := c.Transport.Name
	if !c.Delivery().Lossy {
		name += " with quic-streams=" + c.Transport.QUICStreams
	}
	return fmt.Errorf("%s cannot run over %s: that %w. 'lossybench list' says what each workload tolerates", c.Workload.Name, name, err)
}

// checkMarks refuses ecn where every packet would be dropped as if it were off.
func (c Cell) checkMarks(spec trial.Spec) error {
	if c.Transport.Connectionless() && !c.opensSockets() && spec.UsesECN() {
		return fmt.Errorf("ecn cannot be used with %s, which has no congestion control to answer a mark", c.Transport.Name)
	}
	return nil
}

// WithoutTCP is [trial.Spec.WithoutTCP].
func (c Cell) WithoutTCP() string {
	if c.Transport.Name == noTransport || c.Transport.OverTCP() {
		return ""
	}
	return c.Transport.Name
}

// patience is [node.Delivery.Patience].
func patience(spec trial.Spec) time.Duration {
	if !spec.Setup.Delivery.Lossy {
		return 0
	}
	worst := WorstLink(spec)
	queueing := time.Duration(link.SendingTime(float64(worst.Queue), worst.Rate) * float64(time.Second))
	return 2*(WorstCase(spec).MaxDelay+queueing) + sparePatience
}

// transportOn lists the carriers of one transport. In the simulator, all that keep order are alike.
func (r *resolver) transportOn(b backend.Backend, name string) ([]Cell, error) {
	if b.HasPackets() {
		return r.carriersOn(b, name, name)
	}
	alike, err := r.carriersOn(b, noTransport, noTransport)
	if err != nil {
		return nil, err
	}
	choices, err := r.choices(transportOwner(name))
	if err != nil {
		return nil, err
	}
	reorders := func(chosen choice) bool {
		settings, _ := transport.Configure(name, chosen.Values) // The values have been parsed.
		return !settings.Ordered()
	}
	if !slices.ContainsFunc(choices, reorders) {
		return alike, nil
	}
	carriers, err := r.carriersOn(b, name, name)
	for i, c := range carriers {
		if c.Transport.Ordered() {
			carriers[i] = alike[0]
		}
	}
	return carriers, err
}
