package main

import (
	"bufio"
	"os"

	"github.com/nats-io/nats.go"
)

const subject = "paced"

func publish(url string) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		if err := conn.Publish(subject, lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

// subscribe writes once for all that has arrived, as `lossybench ftps sub` does.
func subscribe(url string) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	arrivals := make(chan *nats.Msg, warmUp+timed)
	if _, err := conn.ChanSubscribe(subject, arrivals); err != nil {
		return err
	}
	var out []byte
	for {
		if out = append(append(out, (<-arrivals).Data...), '\n'); len(arrivals) > 0 {
			continue
		}
		if _, err := os.Stdout.Write(out); err != nil {
			return err
		}
		out = out[:0]
	}
}
