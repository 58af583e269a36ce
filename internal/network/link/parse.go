package link

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
)

// Limits on what users may set.
const (
	// MinMTU leaves room for QUIC's smallest datagram.
	MinMTU = 1280
	// MinRate is in bits a second.
	MinRate = 1000

	// maxMTU is a jumbo frame.
	maxMTU   = 9000
	maxDelay = time.Hour
	maxBurst = 1e6
	maxQueue = 1 << 30
	// The fabric makes each packet of cross traffic, so it must keep up with one link's and with all.
	maxCrossTraffic    = 1e9
	maxAllCrossTraffic = 10e9
	// atOnce stands for a reroute of 0, since a zero is the default.
	atOnce = time.Nanosecond
)

// NoTrace is the value of rate-trace that names no file.
const NoTrace = "none"

func parseTraceName(text string) (string, error) {
	name := strings.TrimSpace(text)
	if strings.EqualFold(name, NoTrace) {
		return "", nil
	}
	return name, nil
}

// ParseDelay reads a one-way delay or a round trip.
func ParseDelay(text string) (time.Duration, error) {
	d, err := units.ParseDuration(text)
	if err == nil && d > maxDelay {
		err = fmt.Errorf("%q is above the limit of one hour", text)
	}
	return d, err
}

func parseShape(text string) (Shape, error) {
	known := []string{string(Uniform), string(Normal), string(Pareto)}
	name := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(known, name) {
		return "", suggest.Unknown("shape", text, known)
	}
	return Shape(name), nil
}

// parseAQM returns the empty AQM for FIFO, so that a network has one record.
func parseAQM(text string) (AQM, error) {
	aqm := AQM(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(text)), "-", "_"))
	switch aqm {
	case FIFO:
		return "", nil
	case CoDel, FQCoDel:
		return aqm, nil
	}
	return "", suggest.Unknown("queue discipline", text, []string{string(FIFO), string(CoDel), string(FQCoDel)})
}

func parseCrossTraffic(text string) (int64, error) {
	rate, err := parseRate(text)
	if err == nil && rate > maxCrossTraffic {
		err = fmt.Errorf("%q is above the limit of 1gbit", text)
	}
	return rate, err
}

func parseReroute(text string) (time.Duration, error) {
	d, err := ParseDelay(text)
	return max(d, atOnce), err
}

func parseBurst(text string) (float64, error) {
	length, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if valid := length == 0 || (length >= 1 && length <= maxBurst); err != nil || !valid {
		return 0, fmt.Errorf("%q is not a mean number of packets from 1 to %.0f, or 0 for independent losses", text, maxBurst)
	}
	return length, nil
}

func parseRate(text string) (int64, error) {
	rate, err := units.ParseRate(text)
	if err == nil && rate != 0 && rate < MinRate {
		err = fmt.Errorf("%q is below the limit of 1kbit", text)
	}
	return rate, err
}

func parseLocalRTT(text string) (time.Duration, error) {
	d, err := ParseDelay(text)
	if err == nil && d == 0 {
		err = fmt.Errorf("%q must be above zero: for no delay within a region, put 0 on the matrix's diagonal", text)
	}
	return d, err
}

// sizeUpTo parses a number of bytes that holds a packet, or 0 for the default.
func sizeUpTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		size, err := units.ParseBytes(text)
		if err == nil && size != 0 && (size < MinMTU || size > most) {
			err = fmt.Errorf("%q is not from %d to %d bytes", text, MinMTU, most)
		}
		return size, err
	}
}
