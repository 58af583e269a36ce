package orchestrator

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/lossybench/lossybench/internal/base/wirelog"
)

// mayEncrypt says that the nodes need credentials.
func (c *Cluster) mayEncrypt() bool {
	return c.config.Transport.Encrypted() || c.shape.Workload.TakesTransport != nil
}

// keyFile is where the secrets of the captured connections go, or empty if there are none.
func (c *Cluster) keyFile() string {
	pcap := c.config.PcapFile
	if pcap == "" || !c.mayEncrypt() {
		return ""
	}
	return strings.TrimSuffix(pcap, filepath.Ext(pcap)) + ".keys"
}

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
