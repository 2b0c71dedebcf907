package client_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/usher/usher/client"
)

func Example() {
	url, stop := startService() // two nodes of 4 cpu and 8 GiB
	defer stop()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	usher, err := client.New(url, client.Options{Token: token})
	if err != nil {
		log.Print(err)
		return
	}
	order := client.Order{Demand: client.Amounts{"cpu": 3, "memory": 4}, ExpiresAfter: time.Hour}
	for _, id := range []string{"vm-1", "vm-2", "vm-3"} {
		request, err := usher.Submit(ctx, id, order)
		if err != nil {
			log.Print(err) // the outcome may be unknown; the same call is safe to repeat
			return
		}
		fmt.Println(id, request.Status, request.Nodes)
	}
	if err := usher.Release(ctx, "vm-1"); err != nil {
		log.Print(err)
	}
	// Output:
	// vm-1 admitted [node-0]
	// vm-2 admitted [node-1]
	// vm-3 rejected []
}
