package reports

import (
	"encoding/json"
	"time"
)

// Format is the version of the result files that this release writes.
const Format = 1

// A Manifest is manifest.json: what a run set out to do, and where.
type Manifest struct {
	Format int `json:"format"`
	// Name is the scenario's name, if it has one.
	Name string `json:"name,omitempty"`
	// Version is that of lossybench.
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Command is the command line that started the run.
	Command []string `json:"command,omitempty"`
	Seed    uint64   `json:"seed"`
	// Trials is the number planned for each cell.
	Trials int `json:"trials"`
	// Timeout is the longest that any trial may take.
	Timeout time.Duration `json:"timeout_ns"`
	// Cells lists the cells that this run, or this shard of it, plans.
	Cells []Cell `json:"cells"`
	// Shard is nil unless the sweep was split.
	Shard *Shard `json:"shard,omitempty"`
	Host  Host   `json:"host"`
	// Scenario is the resolved scenario, enough to run it again. It is the same
	// in all shards of a sweep.
	Scenario json.RawMessage `json:"scenario"`
}

// A Shard is part Index, from 0, of Count.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Host describes the machine that ran the trials.
type Host struct {
	Name   string `json:"name"`
	OS     string `json:"os"`
	Arch   string `json:"arch"`
	Kernel string `json:"kernel"`
	CPU    string `json:"cpu"`
	Cores  int    `json:"cores"`
	Memory int64  `json:"memory_bytes"`
	Go     string `json:"go"`
}
