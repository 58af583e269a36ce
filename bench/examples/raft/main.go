// Command raft is lossybench with one more workload: the leader election of
// go.etcd.io/raft, unchanged. It uses only the public node and bench packages.
package main

import "github.com/lossybench/lossybench/bench"

func main() { bench.Main(workload()) }
