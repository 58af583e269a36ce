package sockopt

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// tcpRTOMinUS is the socket option TCP_RTO_MIN_US, of Linux 6.15.
const tcpRTOMinUS = 45

// SetTCP returns what the socket then reports.
func SetTCP(fd int, o TCP) (got TCP, err error) {
	if o.Congestion != "" {
		if err := unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, o.Congestion); err != nil {
			return got, CongestionError(o.Congestion, err)
		}
	}
	if o.RTOMin != 0 && o.RTOMin != DefaultRTOFloor {
		if err := unix.SetsockoptInt(fd, unix.IPPROTO_TCP, tcpRTOMinUS, int(min(o.RTOMin, time.Second).Microseconds())); err != nil {
			return got, rtoMinError(o.RTOMin, err)
		}
	}
	if o.GiveUpAfter != 0 {
		if err := unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(o.GiveUpAfter.Milliseconds())); err != nil {
			return got, os.NewSyscallError("setting TCP_USER_TIMEOUT", err)
		}
	}
	got.RTOMin = readRTOMin(fd)
	got.Congestion, err = unix.GetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION)
	return got, os.NewSyscallError("reading TCP_CONGESTION", err)
}

// CongestionError explains why a congestion control was refused.
func CongestionError(name string, err error) error {
	list, remedy := "available", "modprobe tcp_"+name+" may add it"
	if errors.Is(err, unix.EPERM) {
		list, remedy = "allowed", "root may add it to net.ipv4.tcp_allowed_congestion_control"
	}
	names, _ := os.ReadFile("/proc/sys/net/ipv4/tcp_" + list + "_congestion_control")
	return fmt.Errorf("tcp-congestion %q is not %s in this kernel (%s: %s); %s",
		name, list, list, strings.Join(strings.Fields(string(names)), ", "), remedy)
}

func rtoMinError(floor time.Duration, err error) error {
	if errors.Is(err, unix.ENOPROTOOPT) {
		return errors.New("tcp-rto-min needs Linux 6.15 or later")
	}
	return fmt.Errorf("tcp-rto-min %v is refused by this kernel, which takes from two timer ticks (2ms to 20ms) up to %v", floor, DefaultRTOFloor)
}

// SetBuffers gets what it can: only root may pass net.core.rmem_max and wmem_max.
func SetBuffers(fd, bytes int) error {
	set := func(forced, capped int) error {
		if unix.SetsockoptInt(fd, unix.SOL_SOCKET, forced, bytes) == nil {
			return nil
		}
		return unix.SetsockoptInt(fd, unix.SOL_SOCKET, capped, bytes)
	}
	return errors.Join(set(unix.SO_RCVBUFFORCE, unix.SO_RCVBUF), set(unix.SO_SNDBUFFORCE, unix.SO_SNDBUF))
}

// ReceiveBuffer undoes the doubling by which Linux allows for its own overhead.
func ReceiveBuffer(fd int) int {
	bytes, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
	return bytes / 2
}

// CheckTCP tries the options on a socket that is never connected.
func CheckTCP(o TCP) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	// A node rules its namespace, and so may use what this process may not.
	if errors.Is(unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, o.Congestion), unix.EPERM) {
		o.Congestion = ""
	}
	_, err = SetTCP(fd, o)
	return err
}
