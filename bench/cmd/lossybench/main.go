// Command lossybench measures distributed protocols on real processes, over
// TCP, TLS and QUIC, through a network that delays and loses packets.
package main

import "github.com/lossybench/lossybench/bench"

func main() { bench.Main() }
