package main

// Beside its daemon, a large node holds 31 replicas and a small one 7. So each zone's 66 or 67
// take two large nodes and a small one, and its 6 afterwards take one small node.
func Example() {
	main()
	// Output:
	// rush: yes, with 9 nodes for $4.80 an hour
	// calm: yes, with 3 nodes for $0.60 an hour
}
