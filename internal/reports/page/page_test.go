package page

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/summary"
)

var never = math.Inf(1)

func render(t *testing.T, run *reports.Run, o Options) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := savePage(path, run, o); err != nil {
		t.Fatal(err)
	}
	return read(t, path)
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func wantText(t *testing.T, page string, texts ...string) {
	t.Helper()
	visible := html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, ""))
	for _, text := range texts {
		if !strings.Contains(visible, text) {
			t.Errorf("the page does not say %q", text)
		}
	}
}

// around returns six trials whose median is ms.
func around(c reports.Cell, ms float64) []reports.Trial {
	return fixture.Elections(c, 0.97*ms, 0.98*ms, 0.99*ms, 1.01*ms, 1.02*ms, 1.03*ms)
}

func lossy(c reports.Cell, loss float64) reports.Cell {
	c.Link.Loss = loss
	return c
}

func load(rate int) []reports.Trial {
	t := fixture.Load(fixture.With(fixture.Cell("ftps", 3, "tcp"), "load", fmt.Sprint(rate)), 0, map[time.Duration]int64{time.Millisecond: 200}, 0)
	t.OfferedRate, t.Timeline = float64(rate), reports.Timeline{Step: time.Second, Throughput: []float64{5, 0, 5}}
	t.Faults = []reports.Fault{{Action: "crash", At: time.Second, Nodes: []int{2}}}
	return []reports.Trial{t}
}

func TestFindingsLeadAndNameTheWinner(t *testing.T) {
	slow := around(fixture.Cell("ring", 15, "quic"), 40)
	slow[0].HostBound = new(true)
	page := render(t, fixture.Run(
		around(fixture.Cell("ring", 5, "tcp"), 20), around(fixture.Cell("ring", 5, "quic"), 10),
		around(fixture.Cell("ring", 10, "tcp"), 10), around(fixture.Cell("ring", 10, "quic"), 10),
		around(fixture.Cell("ring", 15, "tcp"), 10), slow), Options{})
	wantText(t, page,
		"quic is 2.00× as fast as tcp in 1 of 3 cells.", "quic is better in 1 of 3 cells, by 2.00×; no difference shown in 1; not judged in 1 (host-bound).",
		"10.0ms against 20.0ms", "0.50× (0.48× to 0.52×, p = 0.002)",
		"1 trial came out host-bound", "Caveat: quic had host-bound trials")
	if strings.Contains(page, "tcp is better") {
		t.Error("a host-bound cell has a winner")
	}
	var sections []string
	for _, match := range regexp.MustCompile(`<section id="(\w+)"`).FindAllStringSubmatch(page, -1) {
		sections = append(sections, match[1])
	}
	if want := []string{"findings", "plots", "tables", "setup"}; !slices.Equal(sections, want) {
		t.Errorf("sections are %v, want %v", sections, want)
	}
}

func TestFindingsLeadWithTheOutage(t *testing.T) {
	page := render(t, fixture.Run(
		fixture.Paused(around(fixture.Cell("bully", 5, "tcp"), 5), 3*time.Second),
		fixture.Paused(around(fixture.Cell("bully", 5, "quic"), 50), time.Second)), Options{})
	_, findings, _ := strings.Cut(page, "<h2>Findings</h2>")
	first, rest, _ := strings.Cut(findings, "median latency")
	wantText(t, first, "median outage", "quic is better in 1 of 1 cell, by 3.00×")
	wantText(t, rest, "leaves out the time that the fault lasted")
}

func TestOnlyPlotsThatTheAxesSupport(t *testing.T) {
	ring := fixture.Cell("ring", 5, "tcp")
	sizes := fixture.Run(around(ring, 1), around(fixture.Cell("ring", 9, "tcp"), 2))
	for name, c := range map[string]struct {
		run    *reports.Run
		metric summary.Metric
		want   string
	}{
		"one cell":    {fixture.Run(around(ring, 1)), summary.Latency, "Latency distributions; Latency tails"},
		"no trial ok": {fixture.Run(fixture.Elections(ring, never)), summary.Latency, ""},
		"sizes":       {sizes, summary.Latency, "Median latency against nodes; Median messages against nodes; Latency distributions; Latency tails"},
		"one metric":  {sizes, summary.Mean, "Mean latency against nodes; Latency distributions; Latency tails"},
		"loss": {fixture.Run(around(ring, 1), around(lossy(ring, 0.01), 2)), summary.Latency,
			"Latency distributions; Latency tails; Median latency against loss; Mean latency against loss"},
		"load": {fixture.Run(load(100), load(200)), summary.Latency, "Median latency against achieved throughput (load); P99 latency against achieved throughput (load); " +
			"Latency distributions; Latency tails; Median latency against offered load (load); " +
			"P99 latency against offered load (load); Median throughput against offered load (load); Throughput over time"},
	} {
		var titles []string
		for _, f := range figures(summary.Of(c.run), summary.Selection{c.metric}) {
			titles = append(titles, f.title)
		}
		if got := strings.Join(titles, "; "); got != c.want {
			t.Errorf("%s: plots are %q, want %q", name, got, c.want)
		}
	}
}

func TestPlotsHoldTheMeasuredValues(t *testing.T) {
	small := fixture.Elections(fixture.Cell("ring", 5, "tcp"), 10, 20, 30, 40, 50, 60)
	for i := range small {
		small[i].Ideal = new(9 * time.Millisecond)
	}
	all := figures(summary.Of(fixture.Run(small, fixture.Elections(fixture.Cell("ring", 9, "tcp"), 10, never, never, never))), summary.Selection{summary.Latency})
	series := all[0].panels[0].chart().Series
	if p := series[0].Points[0]; p.X != 5 || math.Abs(p.Y-0.035) > 1e-9 || p.Low != 0.01 || p.High != 0.06 {
		t.Errorf("the point of five nodes is %+v, want 35 ms within 10 and 60", p)
	}
	if p := series[0].Points[1]; p.Y != never {
		t.Errorf("a cell of mostly timeouts is drawn at %v", p.Y)
	}
	if ideal := series[1].Points; len(ideal) != 1 || ideal[0].Y != 0.009 {
		t.Errorf("the ideal is %+v, want 9 ms", ideal)
	}
	steps := all[2].panels[0].chart().Series[1].Points
	if last := steps[len(steps)-1]; last.Y != 0.25 {
		t.Errorf("the distribution of one trial ok in four ends at %v", last.Y)
	}
}

func TestLongTimelineKeepsAShortStall(t *testing.T) {
	line := reports.Timeline{Step: time.Millisecond, Throughput: slices.Repeat([]float64{7}, 100*mostSteps)}
	line.Throughput[1299] = 0
	points := timelinePoints(line)
	var stalled float64
	for i, p := range points[:len(points)-1] {
		if p.Y == 0 {
			stalled += points[i+1].X - p.X
		}
	}
	if math.Abs(stalled-0.001) > 1e-9 || len(points) > 2*mostSteps+1 {
		t.Errorf("%d points show a stall of %v s, want 1 ms", len(points), stalled)
	}
}

const markup = `<script>alert("x")</script></title></svg>&'{{.}}`

// hostileRun has markup in every text that a user or a protocol can choose.
func hostileRun() (*reports.Run, []reports.Trace) {
	var cells [][]reports.Trial
	for i, transport := range []string{"tcp", "quic", "tcp", "quic"} {
		c := fixture.With(fixture.Cell("../"+markup, 2+i/2, transport), markup, markup)
		c.Link.Name, c.Schedule = markup, []string{markup}
		trials := fixture.Elections(c, 1, 2, 3, 4, 5, 6, never)
		trials[6].Error = markup
		cells = append(cells, trials)
	}
	run := fixture.Run(cells...)
	m := &run.Manifests[0]
	m.Name, m.Version, m.Host.Name, m.Command, run.Warnings = markup, markup, markup, []string{markup}, []string{markup}
	m.Scenario = json.RawMessage(`{"name":"<script>"}`)
	return run, []reports.Trace{{
		Cell: cells[0][0].Cell, Processes: 2,
		Messages: []reports.Message{{From: 1, To: 2, Type: markup, Received: new(time.Second), Critical: true}},
		Marks:    []reports.Mark{{Node: 1, Label: markup}},
		Faults:   []reports.Fault{{Text: markup, Action: markup}},
	}}
}

func TestUsersTextStaysText(t *testing.T) {
	run, traces := hostileRun()
	page := render(t, run, Options{Traces: traces})
	if found := regexp.MustCompile(`.{0,40}(<script|ZgotmplZ).{0,40}`).FindString(page); found != "" {
		t.Errorf("the page has %s", found)
	}
	if opened, closed := strings.Count(page, "<svg"), strings.Count(page, "</svg>"); opened != closed {
		t.Errorf("%d drawings are opened and %d closed", opened, closed)
	}
	wantText(t, page, markup+" · lossybench", markup+" 1→2 took 1.00s")
}

func TestExportsAreWellFormedAndStayInTheirFolder(t *testing.T) {
	run, traces := hostileRun()
	root := t.TempDir()
	dir := filepath.Join(root, "out")
	if err := errors.Join(savePlots(dir, run, Options{}), saveChromeTraces(dir, run, traces)); err != nil {
		t.Fatal(err)
	}
	if beside, _ := os.ReadDir(root); len(beside) != 1 {
		t.Errorf("written beside the folder: %v", beside)
	}
	files, _ := os.ReadDir(dir)
	kinds := map[string]int{}
	for _, file := range files {
		content, kind := read(t, filepath.Join(dir, file.Name())), filepath.Ext(file.Name())
		kinds[kind]++
		if !regexp.MustCompile(`^[a-z0-9_-]+\.\w+$`).MatchString(file.Name()) {
			t.Errorf("%q is no plain name", file.Name())
		}
		if kind == ".pdf" && (!strings.HasPrefix(content, "%PDF-") || !strings.Contains(content, "/FontFile2")) {
			t.Errorf("%s is no PDF with its font embedded", file.Name())
		}
		if kind == ".svg" {
			var err error
			for decoder := xml.NewDecoder(strings.NewReader(content)); err == nil; {
				_, err = decoder.Token()
			}
			if !errors.Is(err, io.EOF) {
				t.Errorf("%s: %v", file.Name(), err)
			}
		}
	}
	if kinds[".svg"] != 6 || kinds[".pdf"] != 6 || kinds[".json"] != 1 {
		t.Errorf("wrote %v, want six plots in each format and a trace", kinds)
	}
}

func TestNothingToExportIsAnError(t *testing.T) {
	run := fixture.Run(fixture.Elections(fixture.Cell("ring", 5, "tcp"), never))
	for want, err := range map[string]error{
		"nothing to plot": savePlots(t.TempDir(), run, Options{}),
		"--trace":         saveChromeTraces(t.TempDir(), run, nil),
		"latency":         savePage(filepath.Join(t.TempDir(), "x"), run, Options{Metric: "latncy"}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// Zeros, timeouts and missing trials are where a scale or a ratio has no value.
func TestAwkwardRunsAreDrawn(t *testing.T) {
	shapes := [][]float64{{0, 0, 0, 0, 0, 0}, {never, never, never, never, never, never}, {0, 1e-6, 1, 1e6, never, never}, {5}}
	var cells [][]reports.Trial
	for i, first := range shapes {
		for j, second := range shapes {
			cells = append(cells, fixture.Elections(lossy(fixture.Cell("ring", 1+i, "tcp"), float64(j)/100), first...),
				fixture.Elections(lossy(fixture.Cell("ring", 1+i, "quic"), float64(j)/100), second...))
		}
	}
	mixed := fixture.Run(cells...)
	for _, run := range []*reports.Run{mixed, {Manifests: mixed.Manifests}, {}} {
		page := render(t, run, Options{Traces: []reports.Trace{{Cell: cells[0][0].Cell, Processes: 1}}})
		if found := regexp.MustCompile(`.{0,60}(NaN|Inf\b|%!).{0,20}`).FindString(page); found != "" {
			t.Errorf("the page has %s", found)
		}
	}
}

func TestLargeSweepSaysWhatItLeavesOut(t *testing.T) {
	var cells [][]reports.Trial
	for i := range mostRows + 1 {
		cells = append(cells, fixture.Elections(fixture.With(fixture.Cell("ring", 5, "tcp"), "shape", fmt.Sprint("s", i)), 1))
	}
	wantText(t, render(t, fixture.Run(cells...), Options{}), "Not shown: 31 more", "the first 300 of 301 rows")
}

func TestFoldedFindingsStillShowTheWidestWinsOfEachSide(t *testing.T) {
	var cells [][]reports.Trial
	for nodes := 2; nodes < 22; nodes++ {
		cells = append(cells, around(fixture.Cell("ring", nodes, "tcp"), 600), around(fixture.Cell("ring", nodes, "quic"), 200*float64(nodes)))
	}
	_, transports, _ := strings.Cut(render(t, fixture.Run(cells...), Options{}), "<h3>quic against tcp")
	unfolded, _, _ := strings.Cut(transports, "<details>")
	got := regexp.MustCompile(`nodes=\d+`).FindAllString(unfolded, -1)
	if want := "nodes=2 nodes=21 nodes=20 nodes=19 nodes=18"; strings.Join(got, " ") != want {
		t.Errorf("unfolded are %q, want %s", got, want)
	}
}
