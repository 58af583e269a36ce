package stack

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// A linkChange sets one number of a device.
type linkChange struct {
	Link      unix.IfInfomsg
	Attribute unix.RtAttr
	Value     uint32
}

// A newDiscipline names a device's queue discipline.
type newDiscipline struct {
	Family, Index, Handle, Parent, Info uint32
	Attribute                           unix.RtAttr
	Kind                                [8]byte
}

// A deviceRoute sends a range of addresses to a device.
type deviceRoute struct {
	Route                unix.RtMsg
	DestinationAttribute unix.RtAttr
	Destination          [4]byte
	DeviceAttribute      unix.RtAttr
	Device               uint32
}

// A tcpRoute is a route with metrics for TCP. One of the type RTAX_UNSPEC is ignored.
type tcpRoute struct {
	Route            deviceRoute
	Metrics          unix.RtAttr
	CongestionMetric unix.RtAttr
	Congestion       [16]byte
	WindowMetric     unix.RtAttr
	InitialWindow    uint32
}

func routeTo(device uint32, destination [4]byte, bits uint8) deviceRoute {
	return deviceRoute{
		Route: unix.RtMsg{
			Family: unix.AF_INET, Dst_len: bits, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_STATIC, Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST,
		},
		DestinationAttribute: unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_DST}, Destination: destination,
		DeviceAttribute: unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF}, Device: device,
	}
}

// routeMulticast is `ip route add RANGE dev lossy0`, for all groups and for 255.255.255.255.
func routeMulticast(device uint32) error {
	return errors.Join(
		askNetlink(unix.RTM_NEWROUTE, unix.NLM_F_CREATE, routeTo(device, [4]byte{224}, 4)),
		askNetlink(unix.RTM_NEWROUTE, unix.NLM_F_CREATE, routeTo(device, [4]byte{255, 255, 255, 255}, 32)))
}

// setTCPRoute is `ip route replace 198.18.0.0/16 dev lossy0 congctl NAME initcwnd PACKETS`.
// An empty name, or a window of 0, leaves the default.
func setTCPRoute(device uint32, congestion string, initialWindow int) error {
	route := tcpRoute{
		Route:            routeTo(device, Address(0).As4(), 16),
		Metrics:          unix.RtAttr{Len: 3*unix.SizeofRtAttr + 16 + 4, Type: unix.RTA_METRICS},
		CongestionMetric: unix.RtAttr{Len: unix.SizeofRtAttr + 16},
		WindowMetric:     unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTAX_INITCWND},
		InitialWindow:    uint32(initialWindow),
	}
	if congestion != "" {
		route.CongestionMetric.Type = unix.RTAX_CC_ALGO
		copy(route.Congestion[:], congestion)
	}
	return askNetlink(unix.RTM_NEWROUTE, unix.NLM_F_REPLACE, route)
}

// setQueueLength uses netlink, since the ioctl is refused to all but the host's root.
func setQueueLength(device, packets uint32) error {
	return askNetlink(unix.RTM_SETLINK, 0, linkChange{
		Link: unix.IfInfomsg{Index: int32(device)}, Attribute: unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.IFLA_TXQLEN}, Value: packets,
	})
}

// removeQueueDiscipline is `tc qdisc add dev lossy0 root noqueue`. The host's
// default might otherwise pace packets, or drop them uncounted.
func removeQueueDiscipline(device uint32) error {
	const rootHandle, kindAttribute, kind = 0xffffffff, 1, "noqueue\x00"
	err := askNetlink(unix.RTM_NEWQDISC, unix.NLM_F_CREATE, newDiscipline{
		Index: device, Parent: rootHandle,
		Attribute: unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(kind)), Type: kindAttribute}, Kind: [8]byte([]byte(kind)),
	})
	if errors.Is(err, unix.EOPNOTSUPP) {
		return nil // A kernel without traffic control has none to remove.
	}
	return err
}

// askNetlink sends one request, and returns the kernel's answer.
func askNetlink[Body linkChange | newDiscipline | deviceRoute | tcpRoute](kind, flags uint16, body Body) error {
	message := struct {
		Header unix.NlMsghdr
		Body   Body
	}{Body: body}
	message.Header = unix.NlMsghdr{Len: uint32(binary.Size(message)), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | flags}
	bytes, err := binary.Append(nil, binary.NativeEndian, message)
	if err != nil {
		return err
	}
	netlink, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(netlink)
	if _, err := unix.Write(netlink, bytes); err != nil {
		return err
	}
	reply := make([]byte, 256)
	if _, err := unix.Read(netlink, reply); err != nil {
		return err
	}
	if code := unix.Errno(-int32(binary.NativeEndian.Uint32(reply[unix.SizeofNlMsghdr:]))); code != 0 {
		return code
	}
	return nil
}
