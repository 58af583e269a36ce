package program_test

import (
	"math"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/internal/engine/program"
	"github.com/lossybench/lossybench/internal/engine/role"
	"github.com/lossybench/lossybench/internal/node"
)

func readFigure(regex, unit, line string) program.Event {
	event, _ := program.NewFigureReader(role.Figure{Metric: node.Metric{Name: "x", Unit: unit}, Regex: regex}).Read([]byte(line))
	return event
}

func TestAFigureIsConvertedToItsUnit(t *testing.T) {
	const all = `is (.+)`
	for _, c := range []struct {
		regex, unit, line string
		want              float64
	}{
		{all, "ms", "is 850.00ms", 850}, {all, "ms", "is 1.20s", 1200}, {all, "ms", "is 640.00us ", 0.64}, {all, "ms", "is 640 µs", 0.64},
		{all, "s", "is 1.50m", 90}, {all, "s", "is 1m30.5s", 90.5}, {all, "ms", "is 2 seconds", 2000}, {all, "ms", "is 7", 7},
		{all, "", "is 1.5k", 1500}, {all, "ops", "is 2.5M", 2.5e6}, {all, "1/s", "is 12.5k", 12500}, {all, "%", "is 40%", 40},
		{all, "Mbit/s", "is 1.2 Gbits/sec", 1200}, {all, "Mbit/s", "is 2 MB/s", 16}, {all, "Mbps", "is 500 Kbps", 0.5}, {all, "MB", "is 2G", 2000},
		{all, "MiB/s", "is 512.00KB", 0.5}, {all, "kB", "is 1KiB", 1.024}, {all, "us/op", "is 1500 ns/op", 1.5},
		{all, "", "is 1,234,567", 1234567}, {all, "", "is 1,234.5", 1234.5}, {all, "", "is 12,5", 12.5}, {all, "", "is 0,125", 0.125},
		{all, "", "is 1.234,5", 1234.5}, {all, "", "is -1.5e+06", -1.5e6}, {all, "", "is .5", 0.5},
		{`([\d.]+) Mbits/sec.*receiver`, "Mbit/s", "0.00-10.00 sec 8 MBytes 7.12 Mbits/sec  receiver", 7.12},
		{`is ([\d.]+)`, "ms", "is 5 ms", 5}, {`([\d.]+)\s*ms`, "", "5 ms", 5}, {`avg (\d+)`, "", "avg 5 min 3", 5}, {`n=(\d+)`, "", "n=5 k=3", 5},
		{`^ops,(\d+),`, "", "ops,12,7", 12}, {`^5,(\d+)`, "", "5,1234", 1234}, {`(\d+) writes`, "", "5 writes, then....123456 writes", 123456},
		{`took (\d+)`, "", "took 12. Then", 12}, {`(\d+) keys`, "keys", "3 keys", 3}, {`= [\d.]+/([\d.]+)`, "ms", "= 40.1/40.2/40.3/0.1 ms", 40.2},
	} {
		got := readFigure(c.regex, c.unit, c.line)
		if got.Kind != program.Metric || math.Abs(got.Value-c.want) > 1e-9*math.Abs(c.want) {
			t.Errorf("%s in %q, as %q: got %+v, want %g", c.regex, c.line, c.unit, got, c.want)
		}
	}
}

func TestAFigureThatMightBeWrongIsRefused(t *testing.T) {
	const all, cutUnit, cutNumber = `is (.*)`, "cuts off the unit", "captures only"
	for _, c := range []struct{ regex, unit, line, want string }{
		{`is ([\d.]+)`, "ms", "is 1.20s", cutUnit}, {`is ([\d.]+)m?s`, "ms", "is 1.20s", cutUnit}, {`is ([\d.]+)m?s`, "", "is 1.20s", cutUnit},
		{`is ([\d.]+)`, "", "is 1.2k", cutUnit}, {`is ([\d.]+)`, "ops", "is 1.2Mops", cutUnit}, {`is ([\d.]+) ms`, "s", "is 5 ms", cutUnit},
		{`is ([\d.]+m)`, "s", "is 5ms", cutUnit}, {`is ([\d.]+)`, "Mbit/s", "is 1.2 Gbits/sec", cutUnit}, {`is (\d+)`, "s", "is 5 min", cutUnit},
		{`(\d+) writes`, "", "1,234 writes", cutNumber}, {`is (\d+)`, "", "is 1,234", cutNumber}, {`is (\d+)`, "", "is 12.5", cutNumber},
		{`.*(\d+) writes`, "", "123 writes", cutNumber}, {`is ([\d.]+)`, "", "is 1.5e+06", cutNumber}, {`(\d+) off`, "", "-5 off", cutNumber},
		{`([\d.]+s)`, "s", "1m30.5s", cutNumber}, {`is (\d+)`, "", "is 1:30", cutNumber}, {`is (\d+)`, "", "is 1'234", cutNumber},
		{all, "", "is 1,234", "thousands or decimals"}, {all, "", "is 5ms", "give the figure a unit"}, {all, "ms", "is 5MB", "cannot be converted"},
		{all, "MB/s", "is 5 MB/h", "cannot be converted"}, {all, "kops", "is 5k", "cannot be converted"}, {all, "ops", "is 5m", "cannot be converted"},
		{all, "", "is ", "not a number"}, {all, "", "is NaN", "not a number"}, {all, "", "is 1 234", "not a number"}, {all, "", "is 1e999", "too large"},
	} {
		got := readFigure(c.regex, c.unit, c.line)
		if got.Kind != program.Malformed || !strings.Contains(got.Text, c.want) {
			t.Errorf("%s in %q, as %q: got %+v, want %q", c.regex, c.line, c.unit, got, c.want)
		}
	}
}
