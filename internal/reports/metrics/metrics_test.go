package metrics_test

import (
	"io"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/internal/reports/fixture"
	"github.com/lossybench/lossybench/internal/reports/metrics"
)

var (
	ring  = fixture.Cell("ring", 5, "tcp")
	never = math.Inf(1)
)

// A scrape is metrics in the text format.
type scrape string

func serve(t *testing.T, e *metrics.Exporter) func() scrape {
	t.Helper()
	server, err := e.Serve("0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	if !strings.HasPrefix(server.URL(), "http://127.0.0.1:") {
		t.Fatalf("a bare port listens at %s", server.URL())
	}
	return func() scrape {
		response, err := http.Get(server.URL())
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("scraping: %s, %v: %.300s", response.Status, err, body)
		}
		return scrape(body)
	}
}

// samples returns those of a metric that have the labels, given as "name=value".
func (s scrape) samples(t *testing.T, name string, labels ...string) model.Vector {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(string(s)))
	if err != nil {
		t.Fatal(err)
	}
	all, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(all, func(sample *model.Sample) bool {
		return slices.ContainsFunc(append(labels, "__name__=lossybench_"+name), func(label string) bool {
			key, value, _ := strings.Cut(label, "=")
			return string(sample.Metric[model.LabelName(key)]) != value
		})
	})
}

// want checks the sum of a metric's series, of which there must be some.
func (s scrape) want(t *testing.T, want float64, name string, labels ...string) {
	t.Helper()
	var got float64
	samples := s.samples(t, name, labels...)
	for _, sample := range samples {
		got += float64(sample.Value)
	}
	if len(samples) == 0 || math.Abs(got-want) > 1e-9 {
		t.Errorf("%s%v is %v in %d series, want %v", name, labels, got, len(samples), want)
	}
}

func begun(run *reports.Run, done int) *metrics.Exporter {
	e := metrics.New()
	e.Declare("ring", []string{"election", "leader"}, []string{"heartbeat"})
	e.Begin("run", run.Manifests[0], run.Trials[:done])
	return e
}

func mixedRun() *reports.Run {
	elections := fixture.Elections(ring, 10, 20, 30, 40, 50, 60, never)
	for i := range elections {
		elections[i].Bytes, elections[i].Retransmits = 40, 2
		elections[i].Packets = reports.Packets{Sent: 100, Lost: 1, QueueDrops: 2, HostDrops: 3, FaultDrops: 4}
		elections[i].Finished = time.Unix(int64(1000+i), 0)
	}
	elections[0].HostBound, elections[0].LeaderChanges = new(true), 3
	load := fixture.Load(fixture.Cell("ftps", 3, "quic"), 0, map[time.Duration]int64{time.Millisecond: 150, 7 * time.Millisecond: 50}, 1)
	load.Published, load.Groups = 67, &reports.Groups{ViewChanges: 2}
	return fixture.Run([]reports.Trial{load}, elections)
}

func TestStoredRunEqualsItsTrials(t *testing.T) {
	run, err := reports.LoadRun(fixture.Save(t, mixedRun()))
	if err != nil {
		t.Fatal(err)
	}
	e := metrics.New()
	e.Stored("run", run)
	s := serve(t, e)()
	for query, want := range map[string]float64{
		"messages_total workload=ring type=election nodes=5 transport=tcp network=kernel": 35,
		"messages_total": 76, "message_bytes_total": 280, "retransmits": 14,
		"packets_sent_total workload=ring": 700, "packets_dropped_total fate=lost": 8, "packets_dropped_total fate=queue": 14,
		"packets_dropped_total fate=host": 21, "packets_dropped_total fate=fault": 28,
		"trials_total status=ok": 7, "trials_total status=timeout": 1, "trials_planned": 14, "host_bound_trials_total": 1,
		"leader_changes_total": 3, "view_changes_total": 2, "published_total": 67, "delivered_total": 200, "undelivered_total": 1,
		"election_latency_seconds_count": 6, "election_latency_seconds_sum": 0.21, "election_latency_seconds_bucket le=0.02": 2,
		"publish_latency_seconds_bucket le=0.001": 150, "publish_latency_seconds_bucket le=0.01": 200,
		"latency_median_seconds workload=ring": 0.04,  // the timeout ranks slowest
		"latency_p99_seconds":                  0.007, // seven elections support none
		"run_state state=interrupted":          1, "run_state": 1, "last_trial_timestamp_seconds": 1006,
	} {
		words := strings.Fields(query)
		s.want(t, want, words[0], words[1:]...)
	}
	if problems, err := promlint.New(strings.NewReader(string(s))).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v, %v", problems, err)
	}
}

func TestSeriesStartAtZero(t *testing.T) {
	s := serve(t, begun(fixture.Run(fixture.Elections(ring, 1)), 0))()
	s.want(t, 0, "messages_total", "type=leader")
	s.want(t, 0, "background_messages_total", "type=heartbeat")
	s.want(t, 0, "trials_total", "status=violation")
	s.want(t, 0, "election_latency_seconds_count")
	s.want(t, 1, "run_state", "state=running")
	if median := s.samples(t, "latency_median_seconds"); len(median) > 0 {
		t.Errorf("a cell without trials has a median: %v", median)
	}
}

func TestResumedRunEqualsAnUnbrokenOne(t *testing.T) {
	run := mixedRun()
	file := func(done int) string {
		e := begun(run, done)
		for _, trial := range run.Trials[done:] {
			e.Finished("run", trial)
		}
		e.End("run", false, nil)
		path := filepath.Join(t.TempDir(), "metrics.prom")
		if err := e.WriteFile(path); err != nil {
			t.Fatal(err)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		scrape(content).want(t, 76, "messages_total")
		scrape(content).want(t, 1, "run_state", "state=finished")
		return strings.Join(slices.DeleteFunc(strings.Split(string(content), "\n"),
			func(line string) bool { return strings.Contains(line, "timestamp") }), "\n")
	}
	if unbroken, resumed := file(0), file(4); unbroken != resumed {
		t.Errorf("unbroken:\n%s\nresumed:\n%s", unbroken, resumed)
	}
}

func TestSnapshotsCountOnceAndNeverFall(t *testing.T) {
	run := fixture.Run(fixture.Elections(ring, 1, 2))
	e := begun(run, 0)
	now := serve(t, e)
	snapshot := func(messages, resent int64) {
		e.Live("run", ring, reports.Live{Traffic: reports.Traffic{Messages: map[string]int64{"election": messages}, Retransmits: resent}})
	}
	snapshot(3, 2)
	now().want(t, 2, "retransmits")
	snapshot(2, 1)
	now().want(t, 3, "messages_total")
	now().want(t, 1, "retransmits")
	e.Finished("run", run.Trials[0])
	now().want(t, 10, "messages_total")
	snapshot(4, 0)
	e.End("run", true, nil)
	now().want(t, 14, "messages_total")

	path := filepath.Join(t.TempDir(), "metrics.prom")
	if err := e.WriteFile(path); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	scrape(content).want(t, 10, "messages_total")
}

func TestHostileLabelsStayApartAndIntact(t *testing.T) {
	const hostile = `"} 1\n{<script>é`
	long := strings.Repeat("x", 500)
	var cells [][]reports.Trial
	for _, value := range []string{hostile, "a\nb", "a b", "\xff", long + "1", long + "2"} {
		trials := fixture.Elections(fixture.With(ring, "topology", value), 1)
		trials[0].Messages = map[string]int64{hostile + "\xff": 1}
		cells = append(cells, trials)
	}
	e := metrics.New()
	e.Stored(hostile+"\n\xff", fixture.Run(cells...))
	s := serve(t, e)()
	if planned := s.samples(t, "trials_planned"); len(planned) != len(cells) {
		t.Errorf("%d cells have the series %v", len(cells), planned)
	}
	s.want(t, 1, "messages_total", "run="+hostile+"\n?", "type="+hostile+"?", "cell=delay=5ms loss=0% topology="+hostile)
}

func TestTransportsShareACellLabel(t *testing.T) {
	e := metrics.New()
	e.Stored("run", fixture.Run(fixture.Elections(ring, 1), fixture.Elections(fixture.Cell("ring", 5, "quic"), 1)))
	serve(t, e)().want(t, 2, "trials_planned", "cell=delay=5ms loss=0%")
}

func TestScrapesDuringARunSeeRisingCounters(t *testing.T) {
	run := fixture.Run(fixture.Elections(ring, make([]float64, 2000)...))
	e := begun(run, 0)
	now := serve(t, e)
	var sweep sync.WaitGroup
	defer sweep.Wait()
	sweep.Go(func() {
		for _, trial := range run.Trials {
			e.Live("run", ring, reports.Live{Traffic: trial.Traffic})
			e.Finished("run", trial)
		}
	})
	for last := model.SampleValue(0); last != 10_000; {
		sent := now().samples(t, "messages_total", "type=leader")[0].Value
		if sent < last || sent > 10_000 {
			t.Fatalf("the counter went from %v to %v", last, sent)
		}
		last = sent
	}
}

func TestBadAddressesAreRefused(t *testing.T) {
	taken, err := metrics.New().Serve(":0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for address, want := range map[string]string{
		"": "write it like", "localhost": "write it like", "127.0.0.1:99999": "write it like", taken.URL(): "write it like",
		strings.TrimSuffix(strings.TrimPrefix(taken.URL(), "http://"), "/metrics"): "in use",
	} {
		if _, err := metrics.New().Serve(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", address, err, want)
		}
	}
}
