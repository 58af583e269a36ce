package clock

import "golang.org/x/sys/unix"

// CLOCK_MONOTONIC has only microseconds on macOS.
const source = unix.CLOCK_UPTIME_RAW

func read(now *unix.Timespec) error { return unix.ClockGettime(source, now) }
