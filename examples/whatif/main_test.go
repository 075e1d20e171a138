package main

import (
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// The zones need room for 667, 667 and 666 replicas, of which the old nodes hold
// 20 each: 81 small or 21 large nodes a zone. Spot nodes cannot enter zone c, whose
// 20 replicas cap the other zones at 21. The budget lets 100 replicas go.
func Example() {
	main()
	// Output:
	// small  2000 of 2000 replicas  243 new nodes  $97.20 an hour
	// large  2000 of 2000 replicas   63 new nodes  $94.50 an hour
	// spot     62 of 2000 replicas    2 new nodes  $ 1.00 an hour
	// choose large
	// drain large-062   6 pods, 94 more may go
	// drain large-060   7 pods, 87 more may go
	// drain large-061   7 pods, 80 more may go
	// drain old-a      20 pods, 60 more may go
	// drain old-b      20 pods, 40 more may go
	// drain old-c      20 pods, 20 more may go
	// keep  large-000  refused: the disruption budget allows no more disruptions (shop/web)
}

func TestScaleUpKeepsSkewAndCapacity(t *testing.T) {
	cluster := topologyspread.NewSnapshot(node("old", "a"))
	p := scaleUp(cluster, map[string]int{"old": 500}, group{name: "new", zones: []string{"b"}, podsPerNode: 100})
	// Zone b counts only once it has a node, by which time zone a is full. It then
	// grows to one more than a.
	if p.placed != 1001 || p.added != 6 {
		t.Errorf("placed %d replicas with %d new nodes, want 1001 with 6", p.placed, p.added)
	}
	var sizes []int
	for _, name := range slices.Sorted(maps.Keys(p.pods)) {
		sizes = append(sizes, len(p.pods[name]))
		if slices.ContainsFunc(p.pods[name], func(pod *v1.Pod) bool { return pod.Spec.NodeName != name }) {
			t.Errorf("node %s lists a pod of another node", name)
		}
	}
	if want := []int{100, 100, 100, 100, 100, 1, 500}; !slices.Equal(sizes, want) {
		t.Errorf("the nodes hold %v replicas, want %v", sizes, want)
	}
}
