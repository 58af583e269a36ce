// Package testnet puts an emulated network inside a Go test. Its hosts have real TCP and
// UDP stacks, and the test can break the network between two assertions.
//
// Time is virtual, as in [testing/synctest]: it jumps forward whenever every goroutine
// waits. The package needs neither bench.Init, nor root, nor Linux.
package testnet

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

// Run calls test with a new network, in virtual time. t is a [*testing.T] or a [*testing.B].
//
// The test must use the t that it is given, and cannot call t.Run, t.Parallel or synctest.Wait.
// Its cleanups run while the network is still up. Goroutines that it leaves waiting are no failure.
//
// A benchmark runs as the sub-benchmark "virtual", and its ns/op are virtual time.
func Run[T testing.TB](t T, config Config, test func(t T, network *Network)) {
	t.Helper()
	plan, err := config.resolve()
	if err != nil {
		t.Fatal("testnet:", err)
	}
	for _, warning := range plan.warnings {
		t.Log("testnet:", warning)
	}
	var inner testing.TB
	run := func(t testing.TB) {
		inner = t
		plan.run(t, func(network *Network) { test(t.(T), network) })
	}
	switch outer := any(t).(type) {
	case *testing.T:
		err = inBubble(outer, func(t *testing.T) { run(t) })
	case *testing.B:
		if plan.takesNoTime() {
			t.Fatal("testnet: a benchmark measures virtual time, so its Link needs a delay or a rate")
		}
		// Only a T can open a bubble. A sub-benchmark then has its timer, context and cleanups inside.
		err = inBubble(new(testing.T), func(*testing.T) { outer.Run("virtual", func(b *testing.B) { run(b) }) })
	default:
		t.Fatalf("testnet: Run takes a *testing.T or a *testing.B, not a %T", t)
	}
	if err != nil {
		t.Error("testnet:", err)
	}
	switch {
	case t.Failed():
		t.Fatal(plan.howToRepeat())
	case inner != nil && inner.Skipped():
		t.SkipNow()
	}
}

// run gives the test its own goroutine, so that one which waits for ever can be failed.
func (p plan) run(t testing.TB, test func(*Network)) {
	network, err := start(t, p)
	if err != nil {
		t.Fatal("testnet:", err)
	}
	if b, isBenchmark := t.(*testing.B); isBenchmark {
		b.ResetTimer()
		defer b.StopTimer()
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer reportPanic(t)
		test(network)
	}()
	timeout := cmp.Or(p.Timeout, time.Hour)
	select {
	case <-ended:
	case <-time.After(timeout):
		t.Errorf("testnet: the test has not ended after %s of virtual time. If it needs longer, raise Config.Timeout. It is here:\n\n%s",
			timeout, testStack())
	}
}

// reportPanic fails the test in place of the process, which would not print the seed.
func reportPanic(t testing.TB) {
	cause := recover()
	if cause == nil {
		return
	}
	if strings.Contains(fmt.Sprint(cause), "wait already in progress") {
		cause = "the network itself calls synctest.Wait, so a test must use time.Sleep instead"
	}
	t.Errorf("testnet: panic: %v\n%s", cause, debug.Stack())
}
