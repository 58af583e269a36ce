package pubsub_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lossybench/lossybench/internal/engine/eventloop"
	"github.com/lossybench/lossybench/internal/node"
	"github.com/lossybench/lossybench/internal/transport/certfiles"
	"github.com/lossybench/lossybench/node/ftps/internal/deployed"
	"github.com/lossybench/lossybench/node/ftps/internal/directory"
	"github.com/lossybench/lossybench/node/ftps/internal/gossip"
	"github.com/lossybench/lossybench/node/ftps/internal/server"
	"github.com/lossybench/lossybench/node/ftps/internal/wire"
	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

// A system is a gossip service and one server, on free ports of loopback.
type system struct {
	t       *testing.T
	ctx     context.Context
	network pubsub.Network
	gossip  netip.AddrPort
}

// must fails the test by a panic, which names the line.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func secured(t *testing.T, transport string) pubsub.Network {
	if transport == "tcp" {
		return pubsub.Network{}
	}
	dir := filepath.Join(t.TempDir(), "certs")
	check(certfiles.Create(dir))
	return pubsub.Network{Transport: transport, Certs: dir}
}

type silence struct{ deployed.Journal }

func (silence) Adopt([]directory.Entry) {}
func (silence) Hold(directory.Entry)    {}
func (silence) Commit(directory.Entry)  {}

func start(t *testing.T, transport string) *system {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
	s := &system{t: t, ctx: ctx, network: secured(t, transport)}
	service, replica := must(pubsub.Listen(s.network)), must(pubsub.Listen(s.network))
	s.gossip = eventloop.AddressOf(service.Self())
	var roles sync.WaitGroup
	config := server.Config{Timing: deployed.Timing, Gossip: service.Self(), Servers: 1, Groups: 8, Restores: true, AsksStores: true}
	for n, protocol := range map[*eventloop.Solo]node.Protocol{service: gossip.New(deployed.Timing), replica: server.New(config, silence{})} {
		eventloop.Enter(n, service.Self())
		roles.Go(func() { check(n.Run(ctx, protocol)) })
	}
	t.Cleanup(func() {
		cancel()
		roles.Wait()
	})
	return s
}

func (s *system) connect() *pubsub.Client {
	c := must(pubsub.Connect(s.ctx, pubsub.Config{Gossip: s.gossip, Node: must(pubsub.Listen(s.network))}))
	s.t.Cleanup(func() { _ = c.Close(s.t.Context()) }) // which has ended, so it does not wait
	return c
}

func (s *system) announce(c *pubsub.Client, topic string, subscribers int) *pubsub.Publisher {
	return must(c.Announce(s.ctx, topic, pubsub.AnnounceOptions{Subscribers: subscribers}))
}

func (s *system) subscribe(c *pubsub.Client, topics ...string) *pubsub.Subscription {
	return must(c.Subscribe(s.ctx, topics, pubsub.SubscribeOptions{Wait: true}))
}

// next skips to an event of a kind, past views only.
func (s *system) next(subscription *pubsub.Subscription, kind pubsub.Kind) pubsub.Event {
	s.t.Helper()
	for {
		if event := must(subscription.Next(s.ctx)); event.Kind == kind {
			return event
		} else if event.Kind != pubsub.ViewChanged {
			s.t.Errorf("got %+v, want the kind %d", event, kind)
		}
	}
}

// drain reads a subscription in the background until it ends.
func (s *system) drain(subscription *pubsub.Subscription) (payloads func() []string) {
	var got []string
	var reader sync.WaitGroup
	reader.Go(func() {
		for event, err := subscription.Next(s.ctx); err == nil; event, err = subscription.Next(s.ctx) {
			if event.Kind == pubsub.Message {
				got = append(got, string(event.Payload))
			}
		}
	})
	return func() []string {
		subscription.Close()
		reader.Wait()
		return got
	}
}

func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestMessagesAndViewsArriveOnEveryTransport(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"tcp", "tls", "quic"} {
		t.Run(transport, func(t *testing.T) {
			s := start(t, transport)
			writer, reader := s.connect(), s.connect()
			publisher := s.announce(writer, "news", 0)
			subscription := must(reader.Subscribe(s.ctx, []string{"news"}, pubsub.SubscribeOptions{}))
			if view := s.next(subscription, pubsub.ViewChanged).View; len(view.Members) != 2 || !slices.Contains(view.Members, writer.Address()) {
				t.Errorf("the subscriber starts in %v", view)
			}
			payloads := [][]byte{[]byte("two\nlines"), {}, make([]byte, wire.MaxPayload)}
			check(publisher.Publish(s.ctx, payloads...))
			for number, want := range payloads {
				if got := s.next(subscription, pubsub.Message); !slices.Equal(got.Payload, want) || got.Number != number || got.From != writer.Address() || got.Topic != "news" {
					t.Errorf("message %d is %d of %s on %q, with %d bytes", number, got.Number, got.From, got.Topic, len(got.Payload))
				}
			}
			if loss, ok := errors.AsType[*pubsub.UnconfirmedError](publisher.Flush(ended())); !ok || loss.First+loss.Count != 3 {
				t.Errorf("the reader still has the last message, but the flush gave %v", loss)
			}
			_, _ = subscription.Next(ended()) // confirms it
			check(publisher.Close(s.ctx))
			if got := publisher.View().Members; len(got) != 2 {
				t.Errorf("the publisher ends in %v", got)
			}
			check(writer.Close(s.ctx))
			if view := s.next(subscription, pubsub.ViewChanged).View; len(view.Members) != 1 {
				t.Errorf("after the publisher has left, the view is %v", view)
			}
		})
	}
}

func TestAClientWithoutTheSystemsCertificateIsNotAdmitted(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"tls", "quic"} {
		t.Run(transport, func(t *testing.T) {
			s := start(t, transport)
			ctx, cancel := context.WithCancel(s.ctx)
			var strangers sync.WaitGroup
			for _, network := range []pubsub.Network{{}, secured(t, transport)} {
				strangers.Go(func() {
					if _, err := pubsub.Connect(ctx, pubsub.Config{Gossip: s.gossip, Node: must(pubsub.Listen(network))}); err == nil {
						t.Errorf("a client with %+v was admitted", network)
					}
				})
			}
			// Members need many more round trips for this than a handshake takes.
			s.subscribe(s.connect(), "t")
			s.announce(s.connect(), "t", 1)
			cancel()
			strangers.Wait()
		})
	}
}

func TestRefusals(t *testing.T) {
	s := start(t, "tcp")
	c := s.connect()
	publisher, subscription := s.announce(c, "t", 0), s.subscribe(c, "t")
	_, unknown := c.Subscribe(s.ctx, []string{"other"}, pubsub.SubscribeOptions{})
	_, otherQoS := s.connect().Announce(s.ctx, "t", pubsub.AnnounceOptions{QoS: "sv+ot"})
	_, announcedTwice := c.Announce(s.ctx, "t", pubsub.AnnounceOptions{})
	_, subscribedTwice := c.Subscribe(s.ctx, []string{"t"}, pubsub.SubscribeOptions{})
	_, cancelled := c.Announce(ended(), "lonely", pubsub.AnnounceOptions{Subscribers: 1})
	for want, err := range map[string]error{
		"no publisher has announced it": unknown, `another QoS, "sv"`: otherQoS, "announced it already": announcedTwice,
		"subscribes to it already": subscribedTwice, "canceled": cancelled, "larger than": publisher.Publish(s.ctx, make([]byte, wire.MaxPayload+1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	check(c.Close(s.ctx))
	s.drain(subscription)()
	_, read := subscription.Next(s.ctx)
	_, announced := c.Announce(s.ctx, "t", pubsub.AnnounceOptions{})
	for i, err := range []error{read, announced, publisher.Publish(s.ctx, nil)} {
		if !errors.Is(err, pubsub.ErrClosed) {
			t.Errorf("call %d on a closed client gave %v", i, err)
		}
	}
}

func TestAFailedConnectFreesThePort(t *testing.T) {
	node := must(pubsub.Listen(pubsub.Network{}))
	if _, err := pubsub.Connect(t.Context(), pubsub.Config{Node: node}); err == nil {
		t.Fatal("connected without the address of a gossip service")
	}
	must(pubsub.Listen(pubsub.Network{Listen: eventloop.AddressOf(node.Self())})).Close()
}

// There are more topics than groups, so some publishers share a window.
func TestOneClientPublishesOnManyTopicsAndAnnouncesThemAgain(t *testing.T) {
	s := start(t, "tcp")
	writer, reader := s.connect(), s.connect()
	var topics sync.WaitGroup
	for i := range 10 {
		topics.Go(func() {
			topic := fmt.Sprint("t", i)
			received := s.drain(s.subscribe(reader, topic))
			var want []string
			for round := range 2 {
				publisher := s.announce(writer, topic, 1)
				for n := range 500 {
					want = append(want, fmt.Sprint(topic, round, n))
					check(publisher.Publish(s.ctx, []byte(want[len(want)-1])))
				}
				check(publisher.Close(s.ctx))
			}
			if got := received(); !slices.Equal(got, want) {
				t.Errorf("%s: got %d messages, want %d", topic, len(got), len(want))
			}
		})
	}
	topics.Wait()
}

func TestBothSidesLearnOfAFailedPeer(t *testing.T) {
	s := start(t, "tcp")
	writer, failing := s.connect(), s.connect()
	doomed, lasting := s.subscribe(failing, "t"), s.subscribe(s.connect(), "t")
	publisher := s.announce(writer, "t", 2)
	check(publisher.Publish(s.ctx, []byte("a")))
	s.next(doomed, pubsub.Message)
	s.next(lasting, pubsub.Message)

	failing.Crash()
	lost := make(chan pubsub.Event)
	go func() { lost <- s.next(lasting, pubsub.PublisherLost) }()
	flushed := publisher.Flush(s.ctx)
	if loss, ok := errors.AsType[*pubsub.UnconfirmedError](flushed); !ok || loss.Subscriber != failing.Address() || loss.Count != 1 {
		t.Errorf("got %v", flushed)
	}
	writer.Crash()
	if event := <-lost; event.From != writer.Address() || event.Number != 1 {
		t.Errorf("got %+v", event)
	}
}

// Check opens no socket, so nothing is sent to these addresses.
func TestAnOpenPortBeyondLoopbackNeedsConsent(t *testing.T) {
	lan := netip.MustParseAddrPort("192.0.2.1:7400")
	for network, refused := range map[pubsub.Network]bool{
		{}: false, {Listen: netip.MustParseAddrPort("127.0.0.2:7400")}: false,
		{Listen: lan}: true, {Listen: lan, Insecure: true}: false, {Listen: lan, Transport: "tls", Certs: "certs"}: false,
	} {
		if err := network.Check(); (err != nil) != refused {
			t.Errorf("%+v: got %v", network, err)
		}
	}
}

func TestCertificatesAreNeitherMissingNorIgnored(t *testing.T) {
	for network, want := range map[pubsub.Network]string{
		{Transport: "quic"}: "needs a folder of certificates", {Certs: "certs"}: "would not use", {Transport: "tsl"}: `unknown transport "tsl"`,
		{Transport: "tls", Certs: t.TempDir()}: "ca.pem",
	} {
		if _, err := pubsub.Listen(network); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", network, err, want)
		}
	}
}
