package rawio

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

// A packetConn has the two methods with which quic-go moves its packets. It may
// have one reader, and any number of writers.
type packetConn struct {
	*net.UDPConn
	raw     syscall.RawConn
	batches *ipv4.PacketConn
	// lastRead is the size of the latest packet.
	lastRead int
	// The rest are the arguments and results of attempt, so that no closure is made for each packet.
	attempt func(fd uintptr) bool
	into    *ipv4.Message
	from    unix.RawSockaddrInet4
	errno   error
}

// WrapPackets takes any socket, and changes only the kernel's IPv4 ones.
func WrapPackets(socket net.PacketConn) net.PacketConn {
	conn, ok := socket.(*net.UDPConn)
	if !ok || conn.LocalAddr().(*net.UDPAddr).IP.To4() == nil {
		return socket
	}
	raw, _ := conn.SyscallConn() // Only a nil connection fails.
	c := &packetConn{UDPConn: conn, raw: raw, batches: ipv4.NewPacketConn(conn)}
	c.attempt = func(fd uintptr) bool {
		c.into.N, c.into.NN, c.errno = transferPacket(unix.SYS_RECVMSG, fd, &c.from, c.into.Buffers[0], c.into.OOB)
		return !errors.Is(c.errno, unix.EAGAIN)
	}
	return c
}

func (c *packetConn) ReadBatch(into []ipv4.Message, flags int) (count int, err error) {
	if c.lastRead >= large {
		if count, err = c.batches.ReadBatch(into, flags); count > 0 {
			c.lastRead = into[count-1].N
		}
		return count, err
	}
	c.into = &into[0]
	if err := c.raw.Read(c.attempt); err != nil {
		return 0, err
	}
	if c.errno != nil {
		return 0, os.NewSyscallError("recvmsg", c.errno)
	}
	ip := c.from.Addr
	c.into.Addr, c.lastRead = &net.UDPAddr{IP: ip[:], Port: int(swapped(c.from.Port))}, c.into.N
	return 1, nil
}

// WriteMsgUDP leaves a packet that cannot go at once, and any error, to the ordinary call.
func (c *packetConn) WriteMsgUDP(p, control []byte, to *net.UDPAddr) (n, controlLength int, err error) {
	if ip := to.IP.To4(); len(p) < large && ip != nil {
		address := unix.RawSockaddrInet4{Family: unix.AF_INET, Port: swapped(uint16(to.Port)), Addr: [4]byte(ip)}
		var errno error
		err = c.raw.Control(func(fd uintptr) { n, _, errno = transferPacket(unix.SYS_SENDMSG, fd, &address, p, control) })
		if err == nil && errno == nil {
			return n, len(control), nil
		}
	}
	return c.UDPConn.WriteMsgUDP(p, control, to)
}

func transferPacket(number, fd uintptr, peer *unix.RawSockaddrInet4, data, control []byte) (n, controlLength int, err error) {
	vector := unix.Iovec{Base: unsafe.SliceData(data)}
	vector.SetLen(len(data))
	header := unix.Msghdr{Name: (*byte)(unsafe.Pointer(peer)), Namelen: unix.SizeofSockaddrInet4, Iov: &vector, Iovlen: 1, Control: unsafe.SliceData(control)}
	header.SetControllen(len(control))
	count, _, errno := syscall.RawSyscall(number, fd, uintptr(unsafe.Pointer(&header)), 0)
	if errno != 0 {
		return 0, 0, errno
	}
	return int(count), int(header.Controllen), nil
}

// swapped turns a port between the host's byte order and the network's.
func swapped(port uint16) uint16 {
	return binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(make([]byte, 0, 2), port))
}
