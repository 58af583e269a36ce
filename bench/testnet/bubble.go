package testnet

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A bubble has stalled if nothing in it has moved in stallLooks looks in a row.
const stallLooks = 5

// lookPeriod is real time.
var lookPeriod = time.Second

// inBubble is [synctest.Test], except that goroutines may be left waiting, and that it gives up if the clock has stopped.
func inBubble(t *testing.T, f func(*testing.T)) error {
	var name atomic.Pointer[string]
	var failure error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer func() {
			cause := recover()
			if cause != nil && !strings.Contains(fmt.Sprint(cause), "main bubble goroutine has exited") {
				failure = fmt.Errorf("%v", cause)
			}
		}()
		synctest.Test(t, func(t *testing.T) {
			name.Store(new(ownBubble()))
			f(t)
		})
	}()
	var before []string
	for unmoved := 0; unmoved < stallLooks; {
		select {
		case <-ended:
			return failure
		case <-time.After(lookPeriod):
		}
		var now []string
		if name.Load() != nil {
			now = stalledGoroutines(*name.Load())
		}
		unmoved++
		if len(now) == 0 || !slices.Equal(now, before) {
			unmoved = 0
		}
		before = now
	}
	return fmt.Errorf("virtual time has stopped, because a goroutine waits for something real. "+
		"That can be a socket of package net, a channel from outside Run, or a mutex whose holder sleeps or waits for the network:\n\n%s",
		strings.Join(before, "\n\n"))
}

// ownBubble is what the runtime calls the caller's bubble in its stack traces.
func ownBubble() string {
	header := make([]byte, 200)
	return regexp.MustCompile(`synctest bubble \d+`).FindString(string(header[:runtime.Stack(header, false)]))
}

// goroutinesOf returns the stack of each goroutine in a bubble.
func goroutinesOf(bubble string) []string {
	const mostBytes = 64 << 20
	dump := make([]byte, 1<<20)
	size := runtime.Stack(dump, true)
	for size == len(dump) && size < mostBytes {
		dump = make([]byte, 4*size)
		size = runtime.Stack(dump, true)
	}
	inside := regexp.MustCompile(`^goroutine .*` + bubble + `\b`)
	return slices.DeleteFunc(strings.Split(string(dump[:size]), "\n\n"), func(stack string) bool { return !inside.MatchString(stack) })
}

// stalledGoroutines lists those that keep a bubble's clock from moving, unless some goroutine is still at work.
func stalledGoroutines(bubble string) (stalled []string) {
	waitsOutside := regexp.MustCompile(`^goroutine \d+ \[(sync\.|semacquire|IO wait|chan |select)`)
	for _, stack := range goroutinesOf(bubble) {
		header, _, _ := strings.Cut(stack, "\n")
		switch {
		case strings.Contains(header, "durable"):
		case waitsOutside.MatchString(header):
			stalled = append(stalled, stack)
		default:
			return nil
		}
	}
	return stalled
}

// testStack shows where the function that was given to [Run] waits.
func testStack() string {
	for _, stack := range goroutinesOf(ownBubble()) {
		if strings.Contains(stack, "testnet.plan.run.func") {
			return stack
		}
	}
	return ""
}
