package testnet_test

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/lossybench/lossybench/bench/testnet"
)

func TestPartition(t *testing.T) {
	testnet.Run(t, testnet.Config{Nodes: 2, Link: "delay=10ms loss=1%"}, func(t *testing.T, network *testnet.Network) {
		listener, _ := network.Host(1).Listen("tcp", ":80")
		go func() { _ = http.Serve(listener, http.NotFoundHandler()) }()
		client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DialContext: network.Host(2).Dial}}

		network.Fault("partition 1|rest")
		if _, err := client.Get("http://node-1/"); !os.IsTimeout(err) {
			t.Fatalf("during the partition, got %v", err)
		}
		network.Fault("heal")
		if _, err := client.Get("http://node-1/"); err != nil {
			t.Fatalf("after the heal, got %v", err)
		}
	})
}
