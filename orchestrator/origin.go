package orchestrator

import (
	"errors"

	"github.com/lossybench/lossybench/internal/base/wirelog"
)

// alignCaptures makes the finished pcap and qlogs count from the start of the
// cluster's first trial, as that trial's trace does.
func (c *Cluster) alignCaptures() (err error) {
	if c.firstStart == 0 {
		return nil
	}
	started := wirelog.Zero(c.clock.Now).Add(c.firstStart)
	if c.config.PcapFile != "" {
		err = wirelog.AlignPcap(c.config.PcapFile, started)
	}
	if c.config.QlogDir != "" {
		err = errors.Join(err, wirelog.AlignQlogs(c.config.QlogDir, started))
	}
	return err
}
