package pubsub

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/transport"
)

// A Node is a process's port, on which it both listens and is known. It serves one client.
type Node = eventloop.Solo

// Network says how a process talks to the others. All processes of a system need
// the same transport, and certificates from the same `lossybench ftps certs`.
type Network struct {
	// Listen is one IPv4 address that the others can reach. Port 0 is any free
	// port. The default is a free port on loopback.
	Listen netip.AddrPort
	// Transport is tcp, which is the default, tls or quic.
	Transport string
	// Certs is the folder of certificates that tls and quic need.
	Certs string
	// Insecure allows an address beyond loopback without certificates. Whoever reaches
	// the port can then read, publish and disrupt.
	Insecure bool
}

// Check refuses an unknown transport, certificates that are missing or would not be
// used, and a port that is exposed by mistake.
func (n Network) Check() error {
	settings, err := transport.Configure(n.transport(), nil)
	switch {
	case err != nil:
		return err
	case !settings.Ordered():
		return fmt.Errorf("the transport %s may lose messages, which FTPS does not tolerate: choose tcp, tls or quic", settings.Name)
	case settings.Encrypted() && n.Certs == "":
		return fmt.Errorf("the transport %s needs a folder of certificates: 'lossybench ftps certs DIR' makes one", settings.Name)
	case !settings.Encrypted() && n.Certs != "":
		return fmt.Errorf("the transport %s would not use the certificates: choose tls or quic", settings.Name)
	case n.Exposed() && !n.Insecure:
		return fmt.Errorf("%s is not on loopback, so anyone who reaches it could read, publish and disrupt: "+
			"use the transport tls or quic with certificates, or accept that with the option insecure", n.Listen.Addr())
	}
	return nil
}

// Exposed says that other machines may reach the port, and need no certificate to use it.
func (n Network) Exposed() bool { return n.Certs == "" && !n.address().Addr().Unmap().IsLoopback() }

func (n Network) transport() string { return cmp.Or(n.Transport, "tcp") }

func (n Network) address() netip.AddrPort {
	return cmp.Or(n.Listen, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 0))
}

// Listen opens a port.
func Listen(n Network) (*Node, error) {
	if err := n.Check(); err != nil {
		return nil, err
	}
	return eventloop.Standalone(n.address(), n.transport(), n.Certs)
}
