package pubsub_test

import (
	"context"
	"fmt"
	"log"
	"net/netip"

	"github.com/lossybench/lossybench/node/ftps/pubsub"
)

// This program needs a gossip service and a server, as `lossybench ftps --help` starts them.
func Example() {
	ctx := context.Background()
	client, err := pubsub.Connect(ctx, pubsub.Config{Gossip: netip.MustParseAddrPort("127.0.0.1:7400")})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close(ctx)

	news, err := client.Subscribe(ctx, []string{"news"}, pubsub.SubscribeOptions{Wait: true})
	if err != nil {
		log.Fatal(err)
	}
	for {
		event, err := news.Next(ctx)
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Kind == pubsub.Message:
			fmt.Printf("%s\n", event.Payload)
		case event.Kind == pubsub.Missed:
			fmt.Println("some messages are missing")
		}
	}
}
