package link

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/linksetting"
	"github.com/lossybench/lossybench/internal/base/suggest"
	"github.com/lossybench/lossybench/internal/base/units"
)

// Limits on what users may set.
const (
	// MinMTU leaves room for QUIC's smallest datagram.
	MinMTU = 1280
	// MaxMTU is a jumbo frame.
	MaxMTU = 9000

	maxDelay = time.Hour
	maxBurst = 1e6
	minRate  = 1000
	maxQueue = 1 << 30
)

// Keys lists the settings that [Network.Set] takes.
func Keys() []linksetting.Setting {
	return slices.DeleteFunc(linksetting.All(), func(s linksetting.Setting) bool { return s.Scope == linksetting.Described })
}

// Set changes one per-link setting. A rate replaces a trace, and a trace replaces
// a rate. After an error the model is as it was.
func (m *Model) Set(key, value string) error {
	if err := refuseNetemValue(key, value); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	next := *m
	var err error
	switch key {
	case "delay":
		next.Delay, err = parseDelay(value)
	case "jitter":
		next.Jitter, err = parseDelay(value)
	case "jitter-shape":
		next.JitterShape, err = parseShape(value)
	case "loss":
		next.Loss, err = units.ParseShare(value)
	case "burst":
		next.Burst, err = parseBurst(value)
	case "duplicate":
		next.Duplicate, err = units.ParseShare(value)
	case "reorder":
		next.Reorder, err = units.ParseShare(value)
	case "rate":
		next.Rate, err = parseRate(value)
		next.RateTrace = ""
	case "rate-trace":
		if strings.TrimSpace(value) == "" {
			err = errors.New("name a trace file, or write none")
		} else if next.RateTrace = traceName(value); next.RateTrace != "" {
			next.Rate = 0
		}
	case "queue":
		next.Queue, err = parseSize(value, MinMTU, maxQueue)
	default:
		return notPerLink(key)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	*m = next
	return nil
}

// Set changes any setting. After an error the network is as it was.
func (n *Network) Set(key, value string) error {
	next := *n
	var err error
	switch key {
	case "node-rate":
		next.NodeRate, err = parseRate(value)
	case "node-rate-in":
		next.NodeRateIn, err = parseRate(value)
	case "rate":
		// Neither capacity replaces the other here, so that Validate can refuse both.
		next.Rate, err = parseRate(value)
	case "rate-trace":
		next.RateTrace = traceName(value)
	case "mtu":
		next.MTU, err = parseSize(value, MinMTU, MaxMTU)
	case "local-rtt":
		if next.LocalRTT, err = parseDelay(value); err == nil && next.LocalRTT == 0 {
			err = fmt.Errorf("%q must be above zero: for no delay within a region, put 0 on the matrix's diagonal", value)
		}
	default:
		return n.Model.Set(key, value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	*n = next
	return nil
}

func notPerLink(name string) error {
	var known []string
	for _, key := range Keys() {
		if key.Name == name {
			return fmt.Errorf("%s is a setting of the whole network, not of single links", name)
		}
		known = append(known, key.Name)
	}
	return cmp.Or(ExplainNetem(name), suggest.Unknown("link setting", name, known))
}

func traceName(text string) string {
	if name := strings.TrimSpace(text); !strings.EqualFold(name, noTrace) {
		return name
	}
	return ""
}

func parseDelay(text string) (time.Duration, error) {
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

func parseBurst(text string) (float64, error) {
	length, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if valid := length == 0 || (length >= 1 && length <= maxBurst); err != nil || !valid {
		return 0, fmt.Errorf("%q is not a mean number of packets from 1 to %.0f, or 0 for independent losses", text, maxBurst)
	}
	return length, nil
}

func parseRate(text string) (int64, error) {
	rate, err := units.ParseRate(text)
	if err == nil && rate != 0 && rate < minRate {
		err = fmt.Errorf("%q is below the limit of 1kbit", text)
	}
	return rate, err
}

// parseSize takes 0 for the default.
func parseSize(text string, least, most int) (int, error) {
	size, err := units.ParseBytes(text)
	if err == nil && size != 0 && (size < least || size > most) {
		err = fmt.Errorf("%q is not from %d to %d bytes", text, least, most)
	}
	return size, err
}
