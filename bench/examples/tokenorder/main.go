// Command tokenorder is lossybench with one more FTPS layer: total order by a token.
// It uses only public packages. To compare the layer with the built-in sequencer:
//
//	go run . run publishers.yaml
package main

import (
	"github.com/lossybench/lossybench/bench"
	"github.com/lossybench/lossybench/node/ftps/layer"
)

func init() {
	layer.Register(layer.Definition{Name: "Token", Properties: layer.TotalOrder, NewOrder: newToken})
}

func main() { bench.Main() }
