package sockopt

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// RoundTrip reads the estimate that a TCP connection holds.
func RoundTrip(fd int) (smoothed, variation time.Duration, err error) {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0, 0, os.NewSyscallError("reading TCP_INFO", err)
	}
	smoothed, variation = time.Duration(info.Rtt)*time.Microsecond, time.Duration(info.Rttvar)*time.Microsecond
	// The timer uses a variation that falls more slowly than the one reported.
	// It shows only in the timeout, which is rounded up to a tick.
	var tick unix.Timespec
	if err := unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &tick); err != nil {
		return 0, 0, os.NewSyscallError("clock_getres", err)
	}
	margin := time.Duration(info.Rto)*time.Microsecond - smoothed - time.Duration(tick.Nano())
	if margin > readRTOMin(fd) {
		variation = max(variation, margin/4)
	}
	return smoothed, variation, nil
}

func readRTOMin(fd int) time.Duration {
	if micros, err := unix.GetsockoptInt(fd, unix.IPPROTO_TCP, tcpRTOMinUS); err == nil {
		return time.Duration(micros) * time.Microsecond
	}
	return DefaultRTOFloor
}

// CongestionWindow reads that of a TCP connection, in bytes.
func CongestionWindow(fd int) (int, error) {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0, os.NewSyscallError("reading TCP_INFO", err)
	}
	return int(info.Snd_cwnd) * int(info.Snd_mss), nil
}
