package transport_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/internal/transport/transporttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformanceOnLoopback(t *testing.T) {
	transporttest.Run(t, func(*testing.T) transporttest.Network { return &transporttest.Loopback{} })
}

func onLoopback(t testing.TB, name string) (*transporttest.World, *transporttest.Loopback) {
	network := &transporttest.Loopback{}
	return transporttest.NewWorld(t, network, transport.Settings{Name: name}), network
}

// eachTransport runs a test over tcp, tls and quic at once.
func eachTransport(t *testing.T, test func(t *testing.T, name string)) {
	t.Parallel()
	for _, name := range transporttest.Ordered() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}
