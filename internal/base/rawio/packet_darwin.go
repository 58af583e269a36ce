package rawio

import "net"

// WrapPackets changes nothing, since macOS has only ordinary calls.
func WrapPackets(socket net.PacketConn) net.PacketConn { return socket }
