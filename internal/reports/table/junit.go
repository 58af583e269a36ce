package table

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

// mostQuoted bounds the trials that one failed test lists.
const mostQuoted = 20

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Details string `xml:",chardata"`
}

// writeJUnit has a suite for each cell, with a test of its trials' status and one of each
// condition. The names do not depend on the number of trials, so a CI server can follow them.
func writeJUnit(w io.Writer, run *reports.Run, s *summary.Summary) error {
	report := junitReport{junitCounts: junitCounts{Name: "lossybench"}}
	for _, c := range s.Cells {
		cases := []junitCase{statusCase(c)}
		for _, condition := range c.Conditions {
			cases = append(cases, conditionCase(c, condition))
		}
		report.add(strings.TrimSpace(c.Workload+" "+s.Label(c.Cell, summary.Workload)), cases...)
	}
	// Without this test, a run that was cut short would pass.
	complete := junitCase{Name: "no trial is missing", Seconds: "0"}
	gaps := reports.Gaps(run)
	if len(gaps) > 0 {
		complete.Error = &junitProblem{Message: gaps[0], Type: "incomplete", Details: strings.Join(gaps, "\n")}
	}
	report.add("run", complete)
	text, err := xml.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func (r *junitReport) add(name string, cases ...junitCase) {
	suite := junitSuite{junitCounts{Name: name}, cases}
	for i, c := range cases {
		cases[i].Class = name
		suite.count(c)
		r.count(c)
	}
	r.Suites = append(r.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	if c.Failure != nil {
		n.Failures++
	}
	if c.Error != nil {
		n.Errors++
	}
}

func statusCase(c *summary.Cell) junitCase {
	var elapsed time.Duration
	for _, t := range c.Trials {
		elapsed += t.Elapsed
	}
	test := junitCase{Name: "every trial ends ok", Seconds: fmt.Sprintf("%.3f", elapsed.Seconds())}
	failed := slices.DeleteFunc(slices.Clone(c.Trials), func(t *reports.Trial) bool { return t.Status == reports.StatusOK })
	problem := problemOf(c, "failed", failed, func(t *reports.Trial) string { return string(t.Status) + ": " + t.Error })
	if c.Violations+c.Timeouts > 0 {
		test.Failure = problem
	} else {
		test.Error = problem
	}
	return test
}

func conditionCase(c *summary.Cell, condition summary.Condition) junitCase {
	return junitCase{Name: condition.Text, Seconds: "0", Failure: problemOf(c, "unmet", c.Missing(condition), condition.Explain)}
}

// problemOf is nil if the cell has trials, and none is bad.
func problemOf(c *summary.Cell, kind string, bad []*reports.Trial, explain func(*reports.Trial) string) *junitProblem {
	if len(c.Trials) == 0 {
		return &junitProblem{Message: "no trial has run", Type: "incomplete"}
	}
	if len(bad) == 0 {
		return nil
	}
	var lines []string
	for _, t := range bad[:min(len(bad), mostQuoted)] {
		line := fmt.Sprintf("trial %d: %s", t.Number, explain(t))
		if t.HostBound != nil && *t.HostBound {
			line += " (host-bound)"
		}
		lines = append(lines, line)
	}
	first, _, _ := strings.Cut(lines[0], "\n")
	return &junitProblem{Message: fmt.Sprintf("%s in %d of %d trials; %.300s", kind, len(bad), len(c.Trials), first), Type: kind, Details: strings.Join(lines, "\n")}
}
