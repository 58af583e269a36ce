// Command echo times round trips on one TCP connection.
//
//	echo serve ADDRESS   echoes one connection, then exits
//	echo ask ADDRESS     prints the median round trip in milliseconds
package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"
)

const (
	roundTrips   = 41
	messageBytes = 64
	patience     = 10 * time.Second
)

func main() {
	modes := map[string]func(address string) error{"serve": serve, "ask": ask}
	if len(os.Args) != 3 || modes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: echo serve|ask ADDRESS")
		os.Exit(2)
	}
	if err := modes[os.Args[1]](os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "echo:", err)
		os.Exit(1)
	}
}

func serve(address string) error {
	listener, err := net.Listen("tcp4", address)
	if err != nil {
		return err
	}
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.Copy(conn, conn)
	return err
}

func ask(address string) error {
	conn, err := net.DialTimeout("tcp4", address, patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	message, took := make([]byte, messageBytes), make([]time.Duration, roundTrips)
	for i := range took {
		start := time.Now()
		if _, err := conn.Write(message); err != nil {
			return err
		}
		if _, err := io.ReadFull(conn, message); err != nil {
			return err
		}
		took[i] = time.Since(start)
	}
	slices.Sort(took)
	fmt.Printf("%.4f\n", 1000*took[roundTrips/2].Seconds())
	return nil
}
