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
	// a-1: drains
	// b-1: drains
	// b-2: blocked
	//   shop/db-0 stays: the disruption budget allows no more disruptions [shop/db]
	// new nodes in zone "a": 1, for those that drain
	// new nodes in zone "b": 0, for those that drain
}
