package stack

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// readCounters reads the totals of this process's network namespace.
func readCounters() (Counters, error) {
	var text [3]string
	for i, name := range []string{"snmp", "netstat", "dev"} {
		bytes, err := os.ReadFile("/proc/self/net/" + name)
		if err != nil {
			return Counters{}, fmt.Errorf("reading the kernel's counters: %w", err)
		}
		text[i] = string(bytes)
	}
	protocols := text[0] + text[1]
	return Counters{
		TCPRetransmits: sumCounters(protocols, "Tcp:", "RetransSegs"),
		HostDrops: deviceDrops(text[2]) +
			sumCounters(protocols, "Udp:", "RcvbufErrors", "SndbufErrors", "MemErrors") +
			sumCounters(protocols, "TcpExt:", "ListenOverflows", "TCPBacklogDrop", "TCPRcvQDrop", "TCPOFODrop"),
	}, nil
}

// sumCounters reads a protocol's two lines: one of names, then one of values.
func sumCounters(text, protocol string, wanted ...string) (sum int64) {
	var names []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, protocol) {
			continue
		}
		if names == nil {
			names = strings.Fields(line)
			continue
		}
		for i, field := range strings.Fields(line) {
			if slices.Contains(wanted, names[i]) {
				value, _ := strconv.ParseInt(field, 10, 64)
				sum += value
			}
		}
	}
	return sum
}

// deviceDrops is what the device dropped on the way out. The fabric itself
// counts what it could not write.
func deviceDrops(text string) int64 {
	const transmitDrops = 11
	_, rest, _ := strings.Cut(text, deviceName+":")
	fields := strings.Fields(rest)
	if len(fields) <= transmitDrops {
		return 0
	}
	drops, _ := strconv.ParseInt(fields[transmitDrops], 10, 64)
	return drops
}
