package scenario_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

const clean = `# A comment.
workload: [bully, ring]
nodes: [5, 10]
transport: [tcp, quic]
delay: 5ms
loss: 0.5%
rate: 100mbit
set:
  initiator: highest
faults:
  - 1s crash leader
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := keys(mustResolve(t, file(t, clean)))
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + edit("\n", "\r\n"),
		"UTF-16":          string(wide),
		"upper case":      strings.ToUpper(clean),
		"spaced units":    edit("5ms", "5 ms", "0.5%", "0.5 %", "100mbit", "100Mbit/s"),
		"no-break spaces": edit(" ", "\u00a0"),
		"quotes":          edit("5ms", `"5ms"`, "[5, 10]", `['5', "10"]`),
		"comma lists":     edit("[", "", "]", ""),
		"block lists":     edit("[tcp, quic]", "\n- tcp\n- quic"),
		"list of one":     clean + "trials: [20]",
		"document marks":  "%YAML 1.2\n---\n" + clean + "...\n",
		"trailing blanks": edit("\n", "  \n\n"),
		"one fault":       edit("faults:\n  -", "fault:"),
		"JSON": `{"workload": ["bully", "ring"], "nodes": "5..10:5", "transport": ["tcp", "quic"], "delay": "5ms", "loss": "0.5%",` +
			"\n\t" + `"rate": "100mbit", "set": {"initiator": "highest"}, "faults": ["1s crash leader"]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if got := keys(mustResolve(t, file(t, text))); !slices.Equal(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	wantCells(t, mustResolve(t, file(t, "workload: ring\nnetworks:\n  a: &a {delay: 5ms, loss: 1%}\n  b: {<<: *a, loss: 2%}\n")),
		"ring nodes=5 link=a loss=1%", "ring nodes=5 link=b loss=2%")
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"dealy: 5ms":                             `:3: unknown key "dealy": did you mean "delay"?`,
		"delay: 5":                               `:3: delay: "5" has no unit`,
		"delay:":                                 `:3: delay: the key has no value`,
		"delay: []":                              `:3: delay: the list is empty`,
		"delay:\n  - 5ms\n  - 5 sm":              `:5: delay: "5 sm"`,
		"delay: 5ms\nDelay: 6ms":                 `:4: "delay" is given twice, first on line 3`,
		"delay: [5ms":                            `:3: not valid YAML`,
		"delay: !!str 5ms":                       `:3: YAML tags such as !!str`,
		"delay: *far":                            `:3: no anchor &far`,
		"delay: 5ms\n  loss: 1%":                 `not valid YAML`,
		"loss: 1":                                `:3: loss: "1" could mean 1% or all`,
		"loss: 0,5%":                             `:3: loss: "0,5%" could be one number or two`,
		"nodes: 60..5":                           `:3: nodes: the range "60..5" must increase`,
		"nodes: 5.5":                             `:3: nodes: "5.5" is neither`,
		"trials: [1, 2]":                         `:3: trials: expected one value`,
		"reuse: maybe":                           `:3: reuse: "maybe" is neither true nor false`,
		"transport: qiuc":                        `:3: transport: unknown transport "qiuc": did you mean "quic"?`,
		"network: {delay: 5ms}":                  `:3: network names a backend`,
		"set:\n  initiater: 1":                   `:4: initiater: unknown parameter "initiater": did you mean "initiator"?`,
		"set: {topology: star}":                  `:3: topology: nothing in this run has that parameter: it belongs to maelstrom-broadcast, yoyo`,
		"set: {delay: 5ms}":                      `:3: delay: that is not a parameter`,
		"initiator: 1":                           `:3: initiator is a parameter: put it under set`,
		"networks:\n  wan:\n    los: 1%":         `:5: unknown key "los": did you mean "loss"?`,
		"links: [{between: [1, 2]}]":             `:3: links: this entry changes nothing`,
		"links: [{delay: 1ms}]":                  `:3: links: say which links`,
		"links: [{between: [1, 2], mtu: 1300}]":  `:3: mtu: mtu is a setting of the whole network`,
		"links: [{from: 1, and: 2, delay: 1ms}]": `:3: links: use the keys 'from' and 'to'`,
		"faults:\n  - 1s kill 1\n  - 2s kil 2":   `:5: faults: fault "2s kil 2"`,
		"faults:\n  - [1s kill 1]\n  - 2s heal":  `:5: faults: in a list of schedules`,
		"matrix: azur":                           `is neither a file nor a preset`,
		"defaults: {ring: {laps: 1}}":            `:3: laps: no workload or transport called "ring" has this parameter`,
		"---\nnodes: 3":                          `:4: a second document`,
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			_, err := resolve(file(t, strings.ReplaceAll("# A comment.\nworkload: ring\n"+text+"\n", "\n", ending)))
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "s.yaml:") {
				t.Errorf("%q: got %v, want the file and %q", text, err, want)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for want, text := range map[string]string{
		"limit of 256 KiB":     strings.Repeat("# padding\n", 30_000),
		"aliases expand":       bomb,
		"nest deeper":          "nodes: " + strings.Repeat("[", 100_000),
		"YAML tokens":          "nodes: [" + strings.Repeat("1,", 100_000) + "1]",
		"limit of 5000":        "nodes: 1..2000000000",
		"limit of 10000 cells": "nodes: 1..5000\ndelay: [1ms, 2ms, 3ms]",
		"limit of 1000000":     "nodes: 1..10\ntrials: 200000",
		"limit of 256 entries": "links:\n" + strings.Repeat("  - {from: 1, loss: 1%}\n", 257),
		"split the scenario":   "delay: &t [" + strings.Repeat("1ms, ", 200) + "]\njitter: *t",
	} {
		if _, err := resolve(file(t, "workload: ring\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

// A stray character must be refused, or else change nothing.
func TestNoTypingErrorIsIgnored(t *testing.T) {
	want := keys(mustResolve(t, file(t, clean)))
	text := clean[strings.Index(clean, "\n")+1:]
	dir := t.TempDir()
	step := 1
	if testing.Short() {
		step = 7
	}
	for at := 0; at < len(text); at += step {
		for _, slip := range "x:-\n[&|'" {
			typed := text[:at] + string(slip) + text[at:]
			s, err := resolve(save(t, dir, "s.yaml", typed))
			if err == nil && checkFaults(s.Cells[0]) == nil && !slices.Equal(keys(s), want) {
				t.Errorf("%q was read as %s", typed, keys(s)[0])
			}
		}
	}
}
