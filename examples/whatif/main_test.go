package main

// The zones need room for 667, 666 and 667 replicas, of which the old nodes hold 10,
// 10 and 20. That takes 83, 82 and 81 small nodes, or 21 large ones a zone. Spot nodes
// cannot enter zone c, whose 20 replicas cap the other zones at 21.
//
// The large nodes have room to spare for at least 15 more replicas in zones a and b,
// and 25 in zone c. The budget lets 4 go at a time.
func Example() {
	main()
	// Output:
	// small  2000 of 2000 replicas  246 new nodes  $98.40 an hour
	// large  2000 of 2000 replicas   63 new nodes  $94.50 an hour
	// spot     62 of 2000 replicas    2 new nodes  $ 1.00 an hour
	// choose large
	// remove old-a: its 10 pods move in 3 waves
	// remove old-b: its 10 pods move in 3 waves
	// remove old-c: its 20 pods move in 5 waves
}
