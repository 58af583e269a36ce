package sweep_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/node"
)

// runaway misbehaves as its parameter says, in the one node that it needs.
func runaway() node.Workload {
	return node.Workload{
		Name: "runaway", Params: []node.Param{{Name: "how", Default: "print"}},
		Plan: func(setup node.Setup) (node.Plan, error) {
			fmt.Println("from the plan")
			if setup.Params.String("how") == "exit-in-real-checker" {
				return node.Plan{NoSimulation: "it must reach the orchestrator"}, nil
			}
			return node.Plan{}, nil
		},
		New: func(setup node.Setup, _ node.ID) node.Protocol { return runawayNode(setup.Params.String("how")) },
		Check: func(trial node.Trial) node.Checker {
			fmt.Println("from the checker")
			if trial.Setup().Params.String("how") == "exit-in-real-checker" {
				os.Exit(0)
			}
			return node.NewLeaderChecker(trial, node.LeaderRule{})
		},
	}
}

type runawayNode string

func (how runawayNode) Start(env node.Env) {
	fmt.Println("from the protocol")
	for how == "loop" {
		time.Sleep(0)
	}
	if how == "hoard" {
		// Linux lets the first allocation pass the limit, since Go has reserved its addresses before.
		first, second := make([]byte, 1<<30), make([]byte, 1<<30)
		env.Save(first[:1])
		env.Save(second[:1])
	}
	if how == "exit" {
		os.Exit(0)
	}
	node.ReportLeader(env, 1)
}

func (runawayNode) Receive(node.Env, node.ID, node.Message) {}

func TestARunawayProtocolSpoilsOnlyItsTrial(t *testing.T) {
	for _, network := range []string{"sim", "userspace", "virtual"} {
		t.Run(network, func(t *testing.T) {
			if testing.Short() && network != "virtual" {
				t.Skip("each endless loop keeps a core busy for a second")
			}
			t.Parallel()
			dir := t.TempDir()
			p := startRun(t, dir, "--workload runaway --nodes 1 --set how=loop,exit,print --timeout 1s --trials 1 --format json --out out >out.json --network "+network)
			p.exits(1, "2 of 3 trials failed")
			for _, want := range []string{"simulated time stopped for 1s", "runawayNode.Start", "must not call os.Exit"} {
				if !strings.Contains(read(t, dir, "out/trials.jsonl"), want) {
					t.Errorf("no trial says %q:\n%s", want, p.said())
				}
			}
			if printed := read(t, dir, "out.json"); !json.Valid([]byte(printed)) {
				t.Errorf("the output is no JSON:\n%.200s", printed)
			}
			if !strings.Contains(read(t, dir, "out/logs/workers.log"), "from the protocol") {
				t.Error("what the protocol printed is lost")
			}
		})
	}
}

func TestADryRunSurvivesARunawayProtocol(t *testing.T) {
	if testing.Short() {
		t.Skip("the endless loop keeps a core busy for seconds")
	}
	t.Parallel()
	dir := t.TempDir()
	startRun(t, dir, "--workload runaway --nodes 1 --set how=loop --network sim --dry-run >out.txt").exits(0, "")
	if printed := read(t, dir, "out.txt"); !strings.Contains(printed, "estimated time") || strings.Contains(printed, "from the") {
		t.Errorf("got:\n%s", printed)
	}
}

func TestACheckerCannotEndTheRunWithSuccess(t *testing.T) {
	t.Parallel()
	startRun(t, t.TempDir(), "--workload runaway --nodes 1 --set how=exit-in-real-checker --trials 1 --network userspace").exits(1, "os.Exit(0)")
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
