package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/lossybench/lossybench/bench/internal/calibration"
	"github.com/lossybench/lossybench/bench/internal/worker"
	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator"
)

const (
	minCalibrationPackets = 1000
	maxCalibrationPackets = 1_000_000
	// lossDeviations bounds a normal variable 99.99% of the time.
	lossDeviations = 3.89
)

func newDoctorCommand(app *app) *cobra.Command {
	var packets int
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check which network backends work on this machine, and how accurate they are",
		Long: `Check which network backends work on this machine, and explain how to fix a backend
that does not. List the system limits that affect a run. Measure each backend's
delay error, loss error and top packet rate.

The exit status is 1 only if one of these measurements cannot be completed.`,
		Example: "  lossybench doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if packets < minCalibrationPackets || packets > maxCalibrationPackets {
				return usagef("--packets must be from %d to %d", minCalibrationPackets, maxCalibrationPackets)
			}
			return doctor(cmd.Context(), checklist{app.stdout}, packets)
		},
	}
	cmd.Flags().IntVar(&packets, "packets", 100_000, "number of packets to send for each of the loss and rate measurements")
	return cmd
}

// A checklist is headings, and labelled lines under them.
type checklist struct{ io.Writer }

func (c checklist) item(label, format string, args ...any) {
	fmt.Fprintf(c, "  %-22s %s\n", label, fmt.Sprintf(format, args...))
}

func tryVirtualProgram(ctx context.Context) string {
	config := orchestrator.ExecConfig{Command: []string{"true"}, Backend: backend.Virtual, Nodes: 1, Stdout: io.Discard, Stderr: io.Discard}
	err := config.Check()
	if err == nil {
		_, err = worker.Exec(ctx, config)
	}
	if err != nil {
		return "do not work: " + err.Error()
	}
	return "work"
}

func doctor(ctx context.Context, out checklist, packets int) error {
	working := []backend.Backend{backend.Kernel, backend.Userspace}
	fmt.Fprintln(out, "Backends")
	if err := namespace.Probe(); err != nil {
		working = working[1:]
		out.item("kernel", "does not work: %v", err)
	} else {
		out.item("kernel", "works")
	}
	out.item("userspace", "works, but cannot run exec")
	out.item("virtual", "works, and runs %d trials at once", runtime.GOMAXPROCS(0))
	out.item("virtual programs", "%s", tryVirtualProgram(ctx))
	out.item("auto", "picks %s", working[0])

	fmt.Fprintln(out, "\nLimits")
	listLimits(out, working[0])

	var failures []error
	for _, b := range working {
		fmt.Fprintf(out, "\nCalibration of %s\n", b)
		c, err := calibration.Measure(ctx, b, packets)
		if failures = append(failures, err); err == nil {
			listCalibration(out, c)
		}
	}
	return errors.Join(failures...)
}

func listLimits(out checklist, b backend.Backend) {
	out.item("cores", "%d; a trial can be host-bound if more nodes than this are busy at once", runtime.NumCPU())
	out.item("open files", "%s; each node needs three to five (ulimit -n)", resourceLimit(unix.RLIMIT_NOFILE))
	out.item("processes", "%s; on Linux each thread counts (ulimit -u)", resourceLimit(unix.RLIMIT_NPROC))
	for _, limit := range []struct{ label, sysctl, note string }{
		{"threads", "kernel.threads-max", "each node needs about six"},
		{"network namespaces", "user.max_net_namespaces", "each node needs one on the kernel backend"},
		{"UDP buffer", "net.core.rmem_max", "the limit in bytes on the kernel backend without root; QUIC asks for 7340032"},
		{"tcp-congestion", "net.ipv4.tcp_available_congestion_control", "userspace has reno and cubic"},
	} {
		if value, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(limit.sysctl, ".", "/")); err == nil {
			out.item(limit.label, "%s; %s (%s)", strings.TrimSpace(string(value)), limit.note, limit.sysctl)
		}
	}
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		out.item("CPU wait", "cannot be read, so the host-bound verdict may be unknown")
	} else {
		out.item("CPU wait", "can be read, so host-bound trials can be detected")
	}
	if err := (transport.Settings{TCPRTOMin: 50 * time.Millisecond}).Check(b); err != nil {
		out.item("tcp-rto-min", "cannot be set: %v", err)
	} else {
		out.item("tcp-rto-min", "can be set")
	}
}

func resourceLimit(resource int) string {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err.Error()
	}
	if limit.Cur == unix.RLIM_INFINITY {
		return "unlimited"
	}
	return strconv.FormatUint(limit.Cur, 10)
}

func listCalibration(out checklist, c calibration.Result) {
	out.item("delay error", "+%v at the median and +%v at worst, on %v one way",
		c.MedianExcess.Round(time.Microsecond), c.MaxExcess.Round(time.Microsecond), c.Delay)
	measured := float64(c.Lost) / float64(c.Sent)
	margin, verdict := lossDeviations*math.Sqrt(c.Loss*(1-c.Loss)/float64(c.Sent)), "within"
	if math.Abs(measured-c.Loss) > margin {
		verdict = "OUTSIDE"
	}
	out.item("loss error", "%.3f%% of %d packets lost with %g%% configured: %s chance variation (±%.3f points)", 100*measured, c.Sent, 100*c.Loss, verdict, 100*margin)
	out.item("top packet rate", "%.0f small packets per second, with sender and receiver on this machine", c.PacketRate)
}
