// Command raft is lossybench with two more workloads, which run go.etcd.io/raft unchanged: its
// leader election, and a key-value store on its log. It uses only lossybench's public packages.
package main

import "github.com/lossybench/lossybench/bench"

func main() { bench.Main(election(), keyValueStore()) }
