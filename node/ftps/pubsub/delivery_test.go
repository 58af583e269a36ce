package pubsub_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

func digits() (payloads [][]byte) {
	for digit := range 10 {
		payloads = append(payloads, fmt.Append(nil, digit))
	}
	return payloads
}

// There are more topics than groups, so the reader is already in some of the groups.
func TestAWaitingSubscriberGetsTheFirstMessage(t *testing.T) {
	s := start(t, "tcp")
	reader := s.connect()
	for i := range 12 {
		topic, writer := fmt.Sprint("t", i), s.connect()
		received := s.drain(s.subscribe(reader, topic))
		publisher := s.announce(writer, topic, 0)
		check(publisher.Publish(s.ctx, digits()...))
		check(publisher.Close(s.ctx))
		if got := strings.Join(received(), ""); got != "0123456789" {
			t.Errorf("%s: got %q", topic, got)
		}
		s.drain(s.subscribe(reader, topic))
	}
}

func TestAnEndedSubscriptionConfirmsOnlyWhatItRead(t *testing.T) {
	s := start(t, "tcp")
	closeClient := func(c *pubsub.Client, _ *pubsub.Subscription) { check(c.Close(s.ctx)) }
	closeSubscription := func(_ *pubsub.Client, subscription *pubsub.Subscription) { subscription.Close() }
	abort := func(c *pubsub.Client, subscription *pubsub.Subscription) {
		subscription.Abort()
		subscription.Close()
		check(c.Close(s.ctx))
	}
	for i, c := range []struct {
		end             func(*pubsub.Client, *pubsub.Subscription)
		qos             string
		read, confirmed int
	}{
		{closeSubscription, "sv", 3, 3}, {closeSubscription, "sv+ot", 3, 3}, {closeSubscription, "sv", 10, 10}, {closeSubscription, "sv", 0, 0},
		{closeClient, "sv", 3, 3}, {closeClient, "sv", 10, 10}, {abort, "sv", 10, 0},
	} {
		topic, reader := fmt.Sprint("t", i), s.connect()
		subscription := s.subscribe(reader, topic)
		publisher := must(s.connect().Announce(s.ctx, topic, pubsub.AnnounceOptions{QoS: c.qos}))
		check(publisher.Publish(s.ctx, digits()...))
		for range c.read {
			s.next(subscription, pubsub.Message)
		}
		c.end(reader, subscription)
		err := publisher.Close(s.ctx)
		loss, lost := errors.AsType[*pubsub.UnconfirmedError](err)
		if lost != (c.confirmed < 10) || lost && *loss != (pubsub.UnconfirmedError{First: c.confirmed, Count: 10 - c.confirmed, Total: 10, Subscriber: reader.Address()}) {
			t.Errorf("case %d: got %v, want %d confirmed", i, err, c.confirmed)
		}
	}
}
