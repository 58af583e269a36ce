package transport

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

// A dial is the effort to connect one link. Endpoint.mu guards it.
type dial struct {
	cancel context.CancelFunc
	// greeted says that a hello is out, which the peer may have accepted.
	greeted bool
	// opened is when the latest attempt finished its handshakes.
	opened time.Time
	// outlasted counts the dials of the peer that were declined while that attempt's hello had no answer.
	outlasted int
}

// startDial dials a link that is down, unless that is under way. The caller
// holds the lock.
func (e *Endpoint) startDial(l *link) {
	if l.dial != nil || e.closed {
		return
	}
	if udp, ok := e.carrier.(*udpCarrier); ok {
		udp.bringUp(e, l)
		return
	}
	ctx, cancel := context.WithCancel(e.ctx)
	d, failures := &dial{cancel: cancel}, l.failures
	l.dial = d
	e.workers.Go(func() {
		err := e.runDial(ctx, l, d, failures)
		e.mu.Lock()
		defer e.mu.Unlock()
		if l.dial == d {
			l.dialError = err
			e.bringDown(l)
		}
	})
}

func (l *link) stopDial() {
	if l.dial != nil {
		l.dial.cancel()
		l.dial = nil
	}
}

// runDial has failed if d is still the link's dial when it returns.
func (e *Endpoint) runDial(ctx context.Context, l *link, d *dial, failures int) error {
	reach := e.timeouts.handshake
	if failures == 0 {
		defer e.takeDialSlot(ctx)()
	} else {
		reach = e.timeouts.reach
		pause(ctx, backoff(failures))
	}
	ctx, cancel := context.WithTimeout(ctx, e.timeouts.handshake)
	defer cancel()
	for tries := 1; ctx.Err() == nil; tries++ {
		err := e.dialOnce(ctx, l, d, reach)
		if !errors.Is(err, errBusy) {
			return err
		}
		// The peer's own dial usually arrives meanwhile.
		pause(ctx, e.config.RoundTrip+backoff(tries))
	}
	return ctx.Err()
}

// takeDialSlot waits for a turn to dial. The turn lapses, so that peers who
// never answer do not keep this end from those who would.
func (e *Endpoint) takeDialSlot(ctx context.Context) (release func()) {
	select {
	case e.dialSlots <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	free := sync.OnceFunc(func() { <-e.dialSlots })
	lapse := time.AfterFunc(e.timeouts.reach, free)
	return func() {
		lapse.Stop()
		free()
	}
}

func (e *Endpoint) dialOnce(ctx context.Context, l *link, d *dial, reach time.Duration) error {
	reachCtx, cancel := context.WithTimeout(ctx, reach)
	c, err := e.dialler.dial(reachCtx, l.peer)
	cancel()
	if err != nil {
		return err
	}
	keep := context.AfterFunc(ctx, c.close)
	main, answer, err := e.greet(ctx, l, d, c)
	keep()

	e.mu.Lock()
	d.greeted = false
	// An open context shows that the dial is still wanted, and c not closed.
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		e.bringUp(l, c, main, answer)
		l.conn.opened = d.opened
	}
	e.mu.Unlock()
	if err != nil {
		c.close()
	}
	return err
}

// greet sends a hello and reads the answer.
func (e *Endpoint) greet(ctx context.Context, l *link, d *dial, c connection) (main pipe, answer hello, err error) {
	if main, err = c.open(ctx); err != nil {
		return nil, answer, err
	}
	e.mu.Lock()
	abandoned := l.dial != d
	d.greeted, d.opened, d.outlasted = true, time.Now(), 0
	greeting := e.newHello()
	e.mu.Unlock()
	if abandoned {
		return nil, answer, context.Canceled
	}
	if err = main.write(greeting.appendTo(nil)); err != nil {
		return nil, answer, err
	}
	if answer, err = readHello(main); err == nil && answer.declined {
		err = errBusy
	}
	return main, answer, err
}

// backoff is the pause after a number of failures. Its random part keeps the
// peers of a node that died from coming back all at once.
func backoff(failures int) time.Duration {
	longest := min(firstBackoff<<min(failures-1, 16), longestBackoff)
	return longest - rand.N(longest/2)
}

func pause(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}
