package control

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/lossybench/lossybench/internal/network/stack"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// resolve gives every backend the same few addresses and names, and asks no name server.
func (h *socketHost) resolve(network, address string, networks ...string) (netip.AddrPort, error) {
	if !slices.Contains(networks, strings.TrimSuffix(network, "4")) {
		return netip.AddrPort{}, fmt.Errorf("the network %q is not %s", network, strings.Join(networks, " or "))
	}
	name, number, splitErr := net.SplitHostPort(address)
	port, portErr := strconv.ParseUint(number, 10, 16)
	ip := h.lookUp(name, strings.HasPrefix(network, "udp"))
	if splitErr != nil || portErr != nil || !ip.IsValid() {
		return netip.AddrPort{}, fmt.Errorf("%q is not a node's address with a port: the hosts are node-1 to node-%d and localhost", address, h.processes)
	}
	return netip.AddrPortFrom(ip, uint16(port)), nil
}

// lookUp returns no address for what is outside the network.
func (h *socketHost) lookUp(name string, mayBroadcast bool) netip.Addr {
	name = strings.ToLower(name)
	switch name {
	case "", "0.0.0.0":
		return netip.IPv4Unspecified()
	case "localhost", loopback.String():
		return loopback
	}
	ip, _ := netip.ParseAddr(name) // Any other name is then no address.
	id := stack.NodeNamed(name)
	if ip.Is4() {
		id = stack.NodeAt(ip.As4())
	}
	switch {
	case id >= 1 && id <= h.processes:
		return stack.Address(id)
	case mayBroadcast && (id == stack.MaxNodes+1 || name == "255.255.255.255"):
		return ip
	}
	return netip.Addr{}
}

// specific names the node where an address does not, so that peers can be told of it.
func (h *socketHost) specific(address netip.AddrPort) netip.AddrPort {
	ip := address.Addr().Unmap()
	if ip.IsUnspecified() || !ip.IsValid() && address.Port() != 0 {
		ip = h.Addr(h.Self())
	}
	return netip.AddrPortFrom(ip, address.Port())
}
