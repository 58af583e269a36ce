package maelstrom_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/trial"
	"github.com/lossybench/lossybench/internal/engine/trial/trialtest"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/reports"
	"github.com/lossybench/lossybench/node/bare"
)

// ball is what two bouncers send each other.
const ball = `{"src":"%s","dest":"%s","body":{"type":"ball","msg_id":12345,"values":[1,2,3,4,5,6,7,8,9]}}` + "\n"

// runBouncer is a node that does as little as it can, so that what remains is the
// bridge's cost. On an echo, n0 has some round trips with n1, several at a time.
func runBouncer(argument string) {
	var window, rounds, sent, returned int
	if _, err := fmt.Sscanf(argument, "%dx%d", &window, &rounds); err != nil {
		log.Fatal(err)
	}
	input, output := bufio.NewReader(os.Stdin), bufio.NewWriter(os.Stdout)
	var request message
	var mine []byte
	answer := func() {
		b := body{Type: request.Body.Type + "_ok", InReplyTo: request.Body.MsgID, Echo: request.Body.Echo}
		_ = json.NewEncoder(output).Encode(message{nil, request.Dest, request.Src, b})
	}
	for {
		line, err := input.ReadSlice('\n')
		isBall, throws := bytes.Contains(line, []byte(`"ball"`)), 0
		switch {
		case err != nil, !isBall && json.Unmarshal(line, &request) != nil:
			os.Exit(0)
		case !isBall && request.Body.Type == "init":
			mine = fmt.Appendf(nil, ball, request.Dest, map[string]string{"n0": "n1", "n1": "n0"}[request.Dest])
			answer()
		case !isBall:
			throws = window
		case request.Dest == "n1" || sent < window*rounds:
			throws, returned = 1, returned+1
		default:
			if returned++; returned == sent {
				answer()
			}
		}
		for range throws {
			_, _ = output.Write(mine) // Flush reports it.
			sent++
		}
		if input.Buffered() == 0 && output.Flush() != nil {
			os.Exit(0)
		}
	}
}

// BenchmarkBridge bounces messages between two Maelstrom nodes, and the same messages
// between two nodes of the workload echo, which have no bridge. With one message in
// flight, the difference is the latency that the bridges add to a message.
func BenchmarkBridge(b *testing.B) {
	for _, c := range []struct{ window, rounds int }{{1, 5000}, {64, 1000}} {
		b.Run(fmt.Sprint("in-flight=", c.window), func(b *testing.B) {
			bridged := specOf(b, "echo", 2, goNode("bounce", fmt.Sprintf("%dx%d", c.window, c.rounds)), "op-rate=1000", "duration=1ms", "op-timeout=50s")
			echo, _ := node.FindWorkload(bare.Workloads(), "echo")
			direct := trialtest.Spec(b, echo, 2, fmt.Sprint("streams=", c.window), fmt.Sprint("rounds=", c.rounds), fmt.Sprint("size=", len(ball)))
			each := 2 * int64(c.window*c.rounds)
			run := func(spec trial.Spec) trial.Report {
				spec.Network.Delay = 0
				report := setting{}.run(b, spec)
				if trialtest.Expect(b, report, reports.StatusOK); report.TotalMessages() != each {
					b.Fatalf("got the messages %v, want %d", report.Messages, each)
				}
				return report
			}
			var messages float64
			var took, tookDirect, cpu, cpuDirect time.Duration
			for b.Loop() {
				with, without := run(bridged), run(direct)
				messages, took, tookDirect = messages+float64(each), took+*with.Latency, tookDirect+without.Elapsed
				if with.Host.CPU != nil {
					cpu, cpuDirect = cpu+*with.Host.CPU, cpuDirect+*without.Host.CPU
				}
			}
			b.ReportMetric(float64(took)/messages, "ns/op")
			b.ReportMetric(messages/took.Seconds(), "msgs/s")
			b.ReportMetric(float64(took-tookDirect)/messages, "added-ns/msg")
			b.ReportMetric(float64(took)/float64(tookDirect), "x-direct")
			if cpu > 0 {
				b.ReportMetric(float64(cpu-cpuDirect)/messages, "added-cpu-ns/msg")
				b.ReportMetric(float64(cpu)/float64(cpuDirect), "x-direct-cpu")
			}
		})
	}
}
