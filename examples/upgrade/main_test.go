package main

import (
	"context"
	"log"
	"os"
)

func Example() {
	if err := plan(context.Background(), "testdata/pool.yaml", "pool=web", os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// a-1: yes
	//   ReplicaSet/shop/api: for a time, none of its pods is ready
	// b-1: yes
	//   ReplicaSet/shop/web: for a time, none of its pods is ready
	// b-2: no
	//   Pod/shop/db-0: it is never evicted from b-2: the disruption budget allows no more disruptions (shop/db)
	//   ReplicaSet/shop/web: for a time, none of its pods is ready
	// new nodes in zone "a": 1, for those that drain
	// new nodes in zone "b": 0, for those that drain
}
