// Command pacer times any publish/subscribe system that carries lines from one
// program's input to other programs' outputs.
//
//	pacer measure PUB SUB   runs the shell commands PUB, once, and SUB, four times,
//	                        and prints the median latency in microseconds
//	pacer pub URL           is such a program for NATS
//	pacer sub URL           and so is this
package main

import (
	"fmt"
	"os"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "measure":
		err = measure(args[1], args[2])
	case len(args) == 2 && args[0] == "pub":
		err = publish(args[1])
	case len(args) == 2 && args[0] == "sub":
		err = subscribe(args[1])
	default:
		fmt.Fprintln(os.Stderr, "usage: pacer measure PUB SUB | pub URL | sub URL")
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pacer:", err)
		os.Exit(1)
	}
}
