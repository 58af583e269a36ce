// Command jetstream is to NATS JetStream what `lossybench ftps pub --qos durable` is
// to FTPS.
//
//	jetstream create URL STREAM           waits for the cluster, and makes a stream of three replicas
//	jetstream pub URL STREAM IN-FLIGHT    publishes each line of its input, and waits for all acknowledgements
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "jetstream:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	creates := len(args) == 3 && args[0] == "create"
	if !creates && (len(args) != 4 || args[0] != "pub") {
		return errors.New("usage: jetstream create URL STREAM, or jetstream pub URL STREAM IN-FLIGHT")
	}
	conn, err := nats.Connect(args[1])
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if creates {
		return create(ctx, conn, args[2])
	}
	inFlight, err := strconv.Atoi(args[3])
	if err != nil {
		return err
	}
	return publish(ctx, conn, args[2], inFlight)
}

func create(ctx context.Context, conn *nats.Conn, name string) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	for range 60 {
		attempt, cancel := context.WithTimeout(ctx, time.Second)
		_, err = js.CreateStream(attempt, jetstream.StreamConfig{Name: name, Storage: jetstream.FileStorage, Replicas: 3})
		if cancel(); err == nil {
			break
		}
		time.Sleep(200 * time.Millisecond)
	}
	return err
}

// publish keeps the window full: it sends a line as soon as the oldest is acknowledged.
func publish(ctx context.Context, conn *nats.Conn, name string, inFlight int) error {
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(inFlight+1))
	if err != nil {
		return err
	}
	var window []jetstream.PubAckFuture
	shrinkTo := func(size int) error {
		for ; len(window) > size; window = window[1:] {
			select {
			case <-window[0].Ok():
			case err := <-window[0].Err():
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if err := shrinkTo(inFlight - 1); err != nil {
			return err
		}
		ack, err := js.PublishAsync(name, bytes.Clone(lines.Bytes()))
		if err != nil {
			return err
		}
		window = append(window, ack)
	}
	return errors.Join(lines.Err(), shrinkTo(0))
}
