package fabric

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/sys/unix"
)

// segmentControl asks the kernel to cut a datagram into pieces of that size.
func segmentControl(size uint16) []byte {
	control := make([]byte, unix.CmsgSpace(2))
	header := unix.Cmsghdr{Level: unix.SOL_UDP, Type: unix.UDP_SEGMENT}
	header.SetLen(unix.CmsgLen(2))
	_, _ = binary.Encode(control, binary.NativeEndian, header)
	binary.NativeEndian.PutUint16(control[unix.CmsgLen(0):], size)
	return control
}

// hasUDPOffload is true from Linux 6.2.
func hasUDPOffload() bool {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return major*100+minor >= 602
}
