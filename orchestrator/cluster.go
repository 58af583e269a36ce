// Package orchestrator runs trials on real processes. A [Cluster] is one OS
// process a node, each joined to the fabric and to a private control socket.
//
// Most programs should use package bench, which adds sweeps and result folders.
package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing/synctest"
	"time"

	"github.com/lossybench/lossybench/internal/base/backend"
	"github.com/lossybench/lossybench/internal/base/clock"
	"github.com/lossybench/lossybench/internal/base/keepawake"
	"github.com/lossybench/lossybench/internal/base/machine"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/network/fabric"
	"github.com/lossybench/lossybench/internal/network/namespace"
	"github.com/lossybench/lossybench/internal/network/stack"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport"
	"github.com/lossybench/lossybench/orchestrator/internal/launch"
	"github.com/lossybench/lossybench/orchestrator/internal/supervisor"
)

// initialised says that this program, run again, would become a node.
var initialised bool

var errNotInitialised = errors.New("call bench.Init first in main or TestMain: nodes are this program run again")

// Init must come first in main. It never returns in a node's process.
func Init(workloads []node.Workload) {
	namespace.Init()
	keepawake.Init()
	launch.Init(workloads)
	initialised = true
}

// Config says how a cluster's nodes are attached, and what they leave behind.
type Config struct {
	Backend   backend.Backend
	Transport transport.Settings
	// LogDir gets a log for each node, which is appended to, and the programs' folders if a trial fails.
	LogDir string
	// PcapFile, QlogDir and ProfileDir are written if set. The keys of an encrypted capture go beside it.
	PcapFile, QlogDir, ProfileDir string
	// LowerPriority keeps busy nodes from starving the fabric. Measurements
	// want it; tests on a shared machine do not.
	LowerPriority bool
	// KeepAwake keeps every core from going idle, so that nodes wake sooner.
	KeepAwake bool
	// MessageCost is how long each message keeps its receiver busy, in virtual time.
	MessageCost time.Duration
	// SyncTime is how long a program's sync to disk takes, in virtual time.
	SyncTime time.Duration
	// Boot is needed for programs in virtual time. Their cluster must be the process's last, as it ends all its descendants.
	Boot launch.Boot `json:"-"`

	// Only exec sets the rest. capture gets the pcap, and output gives a node its files in place of a log.
	capture   io.Writer
	output    func(node.ID, machine.Pipes) (stdout, stderr machine.File, err error)
	noOffload bool
}

// A Cluster is a set of connected nodes. One goroutine uses it at a time.
type Cluster struct {
	config Config
	// shape is the spec that the cluster was started for.
	shape trial.Spec
	roles role.Layout
	// roundTrip and bufferBytes suit its longest link.
	roundTrip   time.Duration
	bufferBytes int
	usesECN     bool
	launcher    launch.Launcher
	clock       clock.Clock
	fabric      *fabric.Fabric
	capture     *os.File
	spinners    *keepawake.Spinners
	authority   *transport.Authority
	// scratch is nil unless nodes run commands, and failed says that their folders are worth keeping.
	scratch *scratch
	failed  bool

	nodes   []*member // by id; nil while dead
	linked  map[node.Link]bool
	events  chan event
	closing chan struct{}
	// watchers counts the processes that are not yet reaped.
	watchers sync.WaitGroup

	stopping map[node.ID]stopping
	// skews holds how far faults have put each wall clock ahead.
	skews map[node.ID]time.Duration

	// trial is nil between trials.
	trial *driver
	tag   uint8
	// dirty says that the cluster is no longer as it was planned.
	dirty bool
	// setup is the time spent on set-up since the last trial.
	setup time.Duration
	// firstStart is when its first trial started, or 0.
	firstStart time.Duration
}

// Start starts and connects the nodes that a trial needs. A cluster of the virtual
// backend must live in a testing/synctest bubble.
func Start(ctx context.Context, config Config, spec trial.Spec) (*Cluster, error) {
	if !initialised && !config.Backend.InVirtualTime() {
		return nil, errNotInitialised
	}
	c := newCluster(config, spec)
	logs := launch.Logs{Dir: config.LogDir, Output: config.output}
	c.launcher, c.clock = launch.Processes{Logs: logs}, clock.System{}
	if c.virtual() {
		machines := launch.Machines{Boot: config.Boot, Logs: logs, Nodes: spec.Plan.Processes, Seed: spec.Setup.Seed, SyncTime: config.SyncTime}
		c.launcher, c.clock = launch.Goroutines{Workloads: []node.Workload{spec.Workload}, Machines: machines}, clock.Virtual{}
	}
	began := c.clock.Now()
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.setup = c.clock.Now() - began
	return c, nil
}

func newCluster(config Config, spec trial.Spec) *Cluster {
	return &Cluster{
		config: config, shape: spec, roles: spec.Roles(), nodes: make([]*member, spec.Plan.Processes+1), linked: map[node.Link]bool{},
		roundTrip: 2 * spec.Network.Worst(spec.Plan.Processes).Delay, bufferBytes: stack.BufferBytes(spec.Network, spec.Plan.Processes),
		usesECN: spec.UsesECN(), events: make(chan event, queuedEvents), closing: make(chan struct{}),
		stopping: map[node.ID]stopping{}, skews: map[node.ID]time.Duration{},
	}
}

func (c *Cluster) start(ctx context.Context) (err error) {
	folders := []string{c.config.LogDir, c.config.QlogDir, c.config.ProfileDir}
	if c.config.PcapFile != "" {
		folders = append(folders, filepath.Dir(c.config.PcapFile))
	}
	for _, folder := range folders {
		if folder != "" {
			if err := os.MkdirAll(folder, 0o777); err != nil {
				return err
			}
		}
	}
	if len(c.shape.Programs) > 0 || c.hasShells() {
		if c.scratch, err = newScratch(); err != nil {
			return err
		}
	}
	config := fabric.Config{Nodes: c.shape.Plan.Processes, Network: c.shape.Network, Capture: c.config.capture, Resets: mayReset(c.shape)}
	if c.virtual() {
		config.Settle = settle
	} else if c.config.KeepAwake {
		if c.spinners, err = keepawake.Start(); err != nil {
			return err
		}
		config.Spinners = runtime.NumCPU()
	}
	if c.shape.Trace {
		config.Record = c.clock.Now
	}
	if c.config.PcapFile != "" {
		if c.capture, err = os.Create(c.config.PcapFile); err != nil {
			return err
		}
		config.Capture = c.capture
	}
	if c.keyFile() != "" {
		if err := os.WriteFile(c.keyFile(), nil, 0o600); err != nil {
			return err
		}
	}
	if c.fabric, err = fabric.New(config); err != nil {
		return fmt.Errorf("starting the fabric: %w", err)
	}
	if c.authority, err = transport.NewAuthority(); err != nil {
		return err
	}
	if err := c.spawn(ctx, c.everyone(), 0); err != nil {
		return err
	}
	return c.connect(ctx, c.shape.Plan)
}

// virtual says that computing takes no time, so that the host cannot affect a trial.
func (c *Cluster) virtual() bool { return c.config.Backend.InVirtualTime() }

// progress tells of a step of set-up.
func (c *Cluster) progress(step string, done, total int) {
	if c.shape.Progress != nil {
		c.shape.Progress(step, done, total)
	}
}

func (c *Cluster) everyone() []node.ID {
	ids := make([]node.ID, len(c.nodes)-1)
	for i := range ids {
		ids[i] = node.ID(i + 1)
	}
	return ids
}

// Suits says that the cluster can run another trial of its cell.
func (c *Cluster) Suits(spec trial.Spec) bool {
	return !c.dirty && !mayReset(spec) && spec.Workload.Name == c.shape.Workload.Name && spec.Plan.Processes == c.shape.Plan.Processes
}

// open makes the driver of the cluster's next trial.
func (c *Cluster) open(ctx context.Context, spec trial.Spec) *driver {
	// Tag 0 belongs to no trial.
	c.tag = c.tag%255 + 1
	c.trial = newDriver(ctx, c, spec)
	return c.trial
}

// Testbed lets the caller drive the nodes, which then serve no trial.
func (c *Cluster) Testbed(ctx context.Context, watcher trial.Watcher) *trial.Testbed {
	c.dirty = true
	return trial.NewTestbed(c.open(ctx, c.shape), c.shape, watcher)
}

// Run runs one trial. Its failure is in the report.
func (c *Cluster) Run(ctx context.Context, spec trial.Spec) trial.Report {
	d := c.open(ctx, spec)
	report := trial.Run(ctx, d, spec)
	c.trial = nil
	c.firstStart = cmp.Or(c.firstStart, report.Started)
	report.Suspended = d.suspended
	d.annotate(&report.Result)
	report.Setup, c.setup = c.setup, 0
	c.dirty = c.dirty || report.Error != "" || report.Suspended || len(spec.Faults) > 0 || !c.roles.OnlyStateMachines()
	c.failed = report.Error != "" && !report.Suspended && ctx.Err() == nil
	c.fabric.Relax()
	return report
}

// Close ends every node, and returns once all are gone.
func (c *Cluster) Close() error {
	close(c.closing)
	if c.spinners != nil {
		c.spinners.Stop()
	}
	// Nodes with files to write leave by themselves when their socket closes.
	gentle := c.config.QlogDir != "" || c.config.ProfileDir != ""
	for _, m := range c.nodes {
		switch {
		case m == nil:
		case gentle && m.pendingReplies == 0 && !m.paused && !c.isProgram(m.id):
			m.Dismiss()
		default:
			m.Kill()
		}
	}
	for id := range c.stopping {
		c.cutStopShort(id)
	}
	var err error
	if c.fabric != nil {
		err = c.fabric.Close()
	}
	c.watchers.Wait()
	if c.scratch != nil {
		if c.failed && c.config.LogDir != "" {
			err = errors.Join(err, c.scratch.keep(filepath.Join(c.config.LogDir, "folders")))
		}
		err = errors.Join(err, c.scratch.Remove())
	}
	if c.config.Boot != nil {
		err = errors.Join(err, supervisor.ReapAll())
	}
	if c.capture != nil {
		err = errors.Join(err, c.capture.Close())
	}
	if err != nil {
		return err
	}
	return c.alignCaptures()
}

// settle names the cause if the user's code is already in synctest.Wait, which takes one caller at a time.
func settle() {
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprint(cause, ": the network itself calls synctest.Wait, so other code must use time.Sleep instead"))
		}
	}()
	synctest.Wait()
}
