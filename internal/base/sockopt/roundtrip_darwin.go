package sockopt

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// RoundTrip reads the estimate that a TCP connection holds.
func RoundTrip(fd int) (smoothed, variation time.Duration, err error) {
	info, err := unix.GetsockoptTCPConnectionInfo(fd, unix.IPPROTO_TCP, unix.TCP_CONNECTION_INFO)
	if err != nil {
		return 0, 0, os.NewSyscallError("reading TCP_CONNECTION_INFO", err)
	}
	return time.Duration(info.Srtt) * time.Millisecond, time.Duration(info.Rttvar) * time.Millisecond, nil
}

// CongestionWindow reads that of a TCP connection, in bytes.
func CongestionWindow(fd int) (int, error) {
	info, err := unix.GetsockoptTCPConnectionInfo(fd, unix.IPPROTO_TCP, unix.TCP_CONNECTION_INFO)
	if err != nil {
		return 0, os.NewSyscallError("reading TCP_CONNECTION_INFO", err)
	}
	return int(info.Snd_cwnd), nil
}
