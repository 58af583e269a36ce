// Package calibration measures how closely a backend follows the link model on this machine.
package calibration

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/link"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/network/stack"
)

const (
	calibrationDelay = 5 * time.Millisecond
	calibrationLoss  = 0.01
	// calibrationWindow is few enough small datagrams for the smallest socket buffer.
	calibrationWindow = 256
	// calibrationPatience is how long a calibration may take before it has failed.
	calibrationPatience = time.Minute
)

// A Result is what a backend really did to UDP datagrams between two
// nodes, as seen from their sockets.
type Result struct {
	// Delay was asked for. Packets took longer by MedianExcess, and at worst by MaxExcess.
	Delay, MedianExcess, MaxExcess time.Duration
	// Loss was asked for, and Lost of Sent packets never arrived.
	Loss       float64
	Sent, Lost int
	// PacketRate is small packets a second over an unimpaired link.
	PacketRate float64
}

// Measure measures a backend. It sends that many packets for the loss, as
// many for the rate, and a thousandth as many for the delay.
func Measure(ctx context.Context, b backend.Backend, packets int) (Result, error) {
	network, err := fabric.New(fabric.Config{Nodes: 2})
	if err != nil {
		return Result{}, err
	}
	defer network.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, calibrationPatience, errors.New("packets stopped arriving"))
	defer cancel()
	var ends [2]net.PacketConn
	for i := range ends {
		socket, device, err := namespace.JoinUDP(stack.Config{Backend: b, Node: i + 1})
		if err != nil {
			return Result{}, err
		}
		context.AfterFunc(ctx, func() { socket.Close() })
		if err := network.Attach(i+1, fabric.FileDevice(b, device)); err != nil {
			return Result{}, err
		}
		ends[i] = socket
	}
	c := calibrator{
		network: network, sender: ends[0], receiver: ends[1],
		to: net.UDPAddrFromAddrPort(netip.AddrPortFrom(stack.Address(2), namespace.UDPPort)),
	}
	result, err := c.measure(packets)
	if err != nil {
		return Result{}, fmt.Errorf("calibrating the %s backend: %w", b, cmp.Or(context.Cause(ctx), err))
	}
	return result, nil
}

// A calibrator numbers its datagrams from 1.
type calibrator struct {
	network          *fabric.Fabric
	sender, receiver net.PacketConn
	to               net.Addr
	sent, lastSeen   int
	datagram         [8]byte
}

func (c *calibrator) measure(packets int) (Result, error) {
	result := Result{Delay: calibrationDelay, Loss: calibrationLoss, Sent: packets}
	c.network.Impair(rand.Uint64())

	c.network.SetLink(1, 2, link.Model{Delay: result.Delay})
	excess := make([]time.Duration, max(packets/1000, 1))
	for i := range excess {
		start := time.Now()
		if _, err := c.stream(1, 1); err != nil {
			return result, err
		}
		excess[i] = time.Since(start) - result.Delay
	}
	slices.Sort(excess)
	result.MedianExcess, result.MaxExcess = excess[len(excess)/2], excess[len(excess)-1]

	c.network.SetLink(1, 2, link.Model{})
	start := time.Now()
	arrived, err := c.stream(packets, calibrationWindow)
	if err != nil {
		return result, err
	}
	result.PacketRate = float64(arrived) / time.Since(start).Seconds()

	c.network.SetLink(1, 2, link.Model{Loss: result.Loss})
	arrived, err = c.stream(packets, calibrationWindow)
	result.Lost = packets - arrived
	return result, err
}

// stream says how many of the next count datagrams arrive. It keeps a window of
// them in flight, and so sends some more, by which it knows that the last were lost.
func (c *calibrator) stream(count, window int) (arrived int, err error) {
	first, last := c.sent+1, c.sent+count
	for c.lastSeen < last {
		for c.sent-c.lastSeen < window {
			c.sent++
			if _, err := c.sender.WriteTo(binary.BigEndian.AppendUint64(c.datagram[:0], uint64(c.sent)), c.to); err != nil {
				return 0, err
			}
		}
		if _, _, err := c.receiver.ReadFrom(c.datagram[:]); err != nil {
			return 0, err
		}
		if c.lastSeen = int(binary.BigEndian.Uint64(c.datagram[:])); c.lastSeen >= first && c.lastSeen <= last {
			arrived++
		}
	}
	return arrived, nil
}
