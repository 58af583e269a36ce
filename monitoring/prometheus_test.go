//go:build monitoring

package monitoring

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

// sweeps have between them something for every panel. Within one, a workload,
// size, transport and tcp-congestion name one cell.
var sweeps = []struct {
	name  string
	flags []string
}{
	{"elections", strings.Fields("--workload bully,ring --nodes 3,5 --transport tcp,quic --delay 5ms --loss 2% --trials 6 --warmup 1")},
	{"failover", append(strings.Fields("--workload bully --nodes 4 --transport tcp --delay 5ms --trials 2 --fault"), "elected+100ms crash leader")},
	{"controls", strings.Fields("--workload ring --nodes 3 --transport tcp,quic --network userspace --delay 2ms --trials 1 --warmup 0 --set tcp-congestion=reno,cubic")},
	// The load outlasts two scrapes.
	{"load", strings.Fields("--workload ftps --nodes 3 --transport tcp,quic --delay 2ms --trials 1 --warmup 0 --set duration=5s --set publish-rate=200")},
}

func TestConfigurationAndAlerts(t *testing.T) {
	output(t, exec.Command("promtool", "check", "config", "prometheus/prometheus.yml"))
	output(t, exec.Command("promtool", "test", "rules", "prometheus/alerts_test.yml"))
}

func TestPrometheusScrapesSweepsLiveAndStored(t *testing.T) {
	target, _ := freeAddress(t)
	p := startPrometheus(t, target)
	root := t.TempDir()
	live, stored := newCoverage(t), newCoverage(t)
	var copies []string
	for _, sweep := range sweeps {
		dir := filepath.Join(root, sweep.name)
		stop := background(t, exec.Command(binary, slices.Concat([]string{"run", "--out", dir,
			"--metrics-addr", target, "--metrics-linger", "1h"}, sweep.flags)...))
		p.await(t, `lossybench_run_state{run=%q, state!="running"} == 1`, sweep.name)
		lint(t, get(t, "http://"+target+"/metrics"))
		checkCounters(t, p, dir)
		live.checkPanels(t, p, dir)
		// The files come after the state.
		await(t, "metrics.prom", func() bool { _, err := os.Stat(filepath.Join(dir, "metrics.prom")); return err == nil })
		stop()
		lint(t, readFile(t, dir, "metrics.prom"))
		if fell := p.query(t, fmt.Sprintf(`resets(lossybench_messages_total{run=%q}[1h]) > 0`, sweep.name)); len(fell) > 0 {
			t.Errorf("counters fell: %v", fell)
		}
		// Under another name, no sample of the live run can answer for serve.
		copies = append(copies, dir+"-stored")
		if err := os.Rename(dir, dir+"-stored"); err != nil {
			t.Fatal(err)
		}
	}
	live.checkComplete(t, "live")
	for _, metric := range []string{"load_messages_per_second", "messages_total", "packets_sent_total"} {
		during := `lossybench_` + metric + `{run="load"} > 0 and on (run, transport) lossybench_trials_total{status="ok"} == 0`
		if len(p.query(t, "last_over_time(("+during+")[10m:1s])")) == 0 {
			t.Errorf("%s showed nothing while a cell's first trial ran", metric)
		}
	}

	background(t, exec.Command(binary, append([]string{"serve", "--metrics-addr", target}, copies...)...))
	p.await(t, `count(lossybench_run_state{run=~".*-stored", state="finished"} == 1) == %d`, len(copies))
	lint(t, get(t, "http://"+target+"/metrics"))
	for _, dir := range copies {
		checkCounters(t, p, dir)
		stored.checkPanels(t, p, dir)
	}
	stored.checkComplete(t, "from serve")
}

func lint(t *testing.T, metrics []byte) {
	t.Helper()
	cmd := exec.Command("promtool", "check", "metrics")
	cmd.Stdin = bytes.NewReader(metrics)
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 || !bytes.Contains(metrics, []byte("lossybench_messages_total{")) {
		t.Errorf("promtool check metrics, on %d bytes: %v\n%s", len(metrics), err, out)
	}
}

// checkCounters reads trials.jsonl as a user's script would, without package reports.
func checkCounters(t *testing.T, p prometheus, dir string) {
	t.Helper()
	want := map[string]float64{}
	for line := range bytes.Lines(readFile(t, dir, "trials.jsonl")) {
		var trial struct {
			Workload, Transport, Status              string
			Nodes                                    int
			Messages, Packets                        map[string]float64
			Bytes, Retransmits, Published, Delivered float64
		}
		if err := json.Unmarshal(line, &trial); err != nil {
			t.Fatal(err)
		}
		add := func(metric, more string, n float64) {
			want[fmt.Sprintf(`lossybench_%s{run=%q, workload=%q, nodes="%d", transport=%q, %s}`,
				metric, filepath.Base(dir), trial.Workload, trial.Nodes, trial.Transport, more)] += n
		}
		for kind, n := range trial.Messages {
			add("messages_total", fmt.Sprintf("type=%q", kind), n)
			add("messages_total", "", n)
		}
		add("trials_total", fmt.Sprintf("status=%q", trial.Status), 1)
		add("message_bytes_total", "", trial.Bytes)
		add("packets_sent_total", "", trial.Packets["sent"])
		add("packets_dropped_total", `fate="lost"`, trial.Packets["lost"])
		add("retransmits", "", trial.Retransmits)
		add("published_total", "", trial.Published)
		add("publish_latency_seconds_count", "", trial.Delivered)
	}
	if len(want) == 0 {
		t.Fatalf("%s has no trials", dir)
	}
	for selector, total := range want {
		if got := p.query(t, "sum("+selector+")"); len(got) != 1 || float64(got[0].Value) != total {
			t.Errorf("%s is %v, and %v in trials.jsonl", selector, got, total)
		}
	}
	t.Logf("%s: %d counters compared with trials.jsonl", filepath.Base(dir), len(want))
}

// A prometheus is the base URL of a server.
type prometheus string

// startPrometheus starts it as make monitor does, and waits for its first scrape.
func startPrometheus(t testing.TB, target string) prometheus {
	t.Helper()
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Fatal(err)
	}
	address, port := freeAddress(t)
	_, grafanaPort := freeAddress(t)
	cmd := exec.Command("../scripts/monitor.sh")
	cmd.Env = append(os.Environ(), "METRICS_ADDR="+target, "PROMETHEUS_PORT="+port, "GRAFANA_PORT="+grafanaPort, "MONITOR_DIR="+t.TempDir())
	background(t, cmd)
	p := prometheus("http://" + address)
	await(t, "Prometheus to be ready", func() bool {
		response, err := http.Get(string(p) + "/-/ready")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	p.await(t, "up{instance=%q}", target)
	return p
}

func (p prometheus) await(t testing.TB, format string, args ...any) {
	t.Helper()
	expr := fmt.Sprintf(format, args...)
	await(t, expr, func() bool { return len(p.query(t, expr)) > 0 })
}

func (p prometheus) query(t testing.TB, expr string) model.Vector {
	t.Helper()
	return ask[struct{ Result model.Vector }](t, p, "query", url.Values{"query": {expr}}).Result
}

// history runs a query as a graph does, and returns the last point of each series.
func (p prometheus) history(t testing.TB, expr string) (last model.Vector) {
	t.Helper()
	now := time.Now()
	at := func(ago time.Duration) []string {
		return []string{strconv.FormatFloat(float64(now.Add(-ago).UnixMilli())/1000, 'f', 3, 64)}
	}
	graph := ask[struct{ Result model.Matrix }](t, p, "query_range", url.Values{"query": {expr}, "start": at(10 * time.Minute), "end": at(0), "step": {"2"}})
	for _, series := range graph.Result {
		last = append(last, &model.Sample{Metric: series.Metric, Value: series.Values[len(series.Values)-1].Value})
	}
	return last
}

func ask[Data any](t testing.TB, p prometheus, path string, parameters url.Values) Data {
	t.Helper()
	var answer struct{ Data Data }
	if err := json.Unmarshal(get(t, string(p)+"/api/v1/"+path+"?"+parameters.Encode()), &answer); err != nil {
		t.Fatal(err)
	}
	return answer.Data
}

func get(t testing.TB, address string) []byte {
	t.Helper()
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v\n%s", address, response.Status, err, body)
	}
	return body
}
