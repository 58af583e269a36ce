package scenario_test

import (
	"strings"
	"testing"
	"time"
)

func TestTheFlagSyncTimeReachesMaelstromNodesAndNotTheParameterOfFTPS(t *testing.T) {
	s := mustResolve(t, "", "workload=ftps,maelstrom-echo", "network=virtual", "set=bin=node", "set=qos=durable", "set=sync-time=2ms", "sync-time=5ms")
	ftps, echo := s.Cells[0], s.Cells[1]
	if ftps.SyncTime != nil || ftps.Record().Params["sync-time"] != "2ms" || echo.SyncTime == nil || *echo.SyncTime != 5*time.Millisecond {
		t.Errorf("got %+v and %+v", ftps.Record(), echo.Record())
	}
}

func TestTheFlagSyncTimeIsNotMistakenForAParameter(t *testing.T) {
	for flags, want := range map[string]string{
		"workload=ring;sync-time=5ms":                                             "this sweep runs none",
		"workload=ftps;set=qos=durable;sync-time=5ms":                             "--set sync-time",
		"workload=ftps,maelstrom-echo;set=bin=node;set=qos=durable;sync-time=5ms": "--set sync-time",
		"workload=maelstrom-echo;set=bin=node;set=sync-time=5ms":                  "--sync-time",
	} {
		_, err := resolve("", strings.Split("network=virtual;"+flags, ";")...)
		wantRefusal(t, flags, err, want)
	}
	_, err := resolvePrograms(t, "network: virtual\nsync-time: 5ms\nprograms:\n  db:\n    params: {sync-time: 1}\n    roles:\n      only: {command: \"true\", ends-trial: true}\n")
	wantRefusal(t, "a program's own parameter", err, "another name")
}
