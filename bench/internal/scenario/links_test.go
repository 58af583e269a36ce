package scenario_test

import (
	"fmt"
	"testing"
	"time"
)

func TestLinksMayNameRoles(t *testing.T) {
	const file = `
programs:
  app:
    roles:
      server: {count: nodes, command: "true"}
      client: {count: 2, command: "true"}
nodes: [2, 3]
links: [{between: %s, and: [server], delay: 40ms}, {from: server, to: server, delay: 1ms}]
`
	first := mustResolve(t, save(t, t.TempDir(), "s.yaml", fmt.Sprintf(file, "Client")))
	for _, cell := range append(first.Cells, mustResolve(t, manifest(t, first)).Cells...) {
		spec, err := cell.Spec(0)
		if err != nil {
			t.Fatal(err)
		}
		n, client := spec.Network, cell.Nodes+1
		got := [...]time.Duration{n.Between(client-1, client).Delay, n.Between(client, client+1).Delay, n.Between(1, client-1).Delay}
		if want := [...]time.Duration{40 * time.Millisecond, 0, time.Millisecond}; got != want {
			t.Errorf("%s has the delays %v, want %v", cell, got, want)
		}
		if got, want := cell.Record().Link.Overrides, "client<->server delay=40ms; server->server delay=1ms"; got != want {
			t.Errorf("the links are recorded as %q, want %q", got, want)
		}
	}
	_, err := mustResolve(t, save(t, t.TempDir(), "s.yaml", fmt.Sprintf(file, "[1, clint]"))).Cells[0].Spec(0)
	wantRefusal(t, "a misspelt role", err, `did you mean "client"`)
}
