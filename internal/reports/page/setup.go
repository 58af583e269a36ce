package page

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/base/shell"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// A setup says how one sweep, with all its shards, was run.
type setup struct {
	Facts    []fact
	Commands []string
	Scenario string
}

type fact struct {
	Name   string
	Values []string
}

func setups(run *reports.Run) []setup {
	var all []setup
	for _, shards := range groupBy(run.Manifests, func(m reports.Manifest) string { return fmt.Sprint(m.Seed, m.Trials, scenario(m)) }) {
		first := shards[0]
		var hosts, versions, commands []string
		for _, m := range shards {
			hosts, versions = appendNew(hosts, describeHost(m.Host)), appendNew(versions, m.Version)
			for _, again := range m.Resumed {
				hosts, versions = appendNew(hosts, describeHost(again.Host)), appendNew(versions, again.Version)
			}
			commands = appendNew(commands, shell.Line(m.Command...))
		}
		trials := fmt.Sprint(first.Trials, " a cell")
		if first.Search != nil {
			trials = "as many as the search needed"
		}
		all = append(all, setup{Commands: commands, Scenario: scenario(first), Facts: where([]fact{
			{"Scenario", appendNew(nil, first.Name)},
			{"Trials", []string{fmt.Sprintf("%s, from seed %d, each within %s", trials, first.Seed, first.Timeout)}},
			{"Started", []string{first.Started.UTC().Format(time.DateTime) + " UTC"}},
			{"Host", hosts},
			{"Version", versions},
			{"Transports", grantedSettings(run.Trials, shards)},
		}, func(f fact) bool { return len(f.Values) > 0 })})
	}
	return all
}

func scenario(m reports.Manifest) string {
	var text bytes.Buffer
	_ = json.Indent(&text, m.Scenario, "", "  ") // A manifest without one shows none.
	return text.String()
}

func describeHost(h reports.Host) string {
	return fmt.Sprintf("%s: %s, %s, %s/%s %s, %s", h.Name, h.CPU, summary.Plural(h.Cores, "core"), h.OS, h.Arch, h.Kernel, h.Go)
}

// grantedSettings lists what the transports of a sweep's trials read back from their stacks.
func grantedSettings(trials []reports.Trial, shards []reports.Manifest) []string {
	planned := map[string]bool{}
	for _, m := range shards {
		for _, c := range m.Cells {
			planned[c.Key()] = true
		}
	}
	var lines []string
	for i := range trials {
		t := &trials[i]
		if t.Transports == nil || t.Number != 0 || !planned[t.Key()] {
			continue
		}
		got := t.Transports
		sockets := t.Transport
		if t.OwnSockets() {
			sockets = t.Workload + "'s own sockets"
		}
		line := fmt.Sprintf("%s on %s: packets of up to %d bytes, GSO %s", sockets, t.Network, got.PacketSize, onOff(got.GSO))
		if got.TCPCongestion != "" {
			line += fmt.Sprintf(", %s, minimum RTO %s", got.TCPCongestion, got.TCPRTOMin)
		}
		window := max(got.TCPInitialWindow, got.QUICInitialWindow)
		if window > 0 {
			line += fmt.Sprintf(", initial window %d packets", window)
		}
		if got.UDPBuffer > 0 {
			line += fmt.Sprintf(", UDP buffer %d bytes", got.UDPBuffer)
		}
		lines = appendNew(lines, line)
	}
	return lines
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

// cellName always has the workload, which [summary.Summary.Label] leaves out if there is one only.
func cellName(s *summary.Summary, c reports.Cell, omit ...string) string {
	label := s.Label(c, omit...)
	if !s.Varies(summary.Workload) {
		label = strings.TrimSpace(c.Workload + " " + label)
	}
	return summary.OneLine(label)
}
