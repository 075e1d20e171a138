package localstorage_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	sf "github.com/schedpolicy/schedpolicy/internal/testkit/storagefixture"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// The index that links nodes to pools, against a comparison of each with each.
func TestEachNodeReachesThePoolsThatSelectIt(t *testing.T) {
	choices := map[string][]string{"zone": {"a", "b"}, "rack": {"1", "2", "3"}}
	claim := sf.Claim("data", "csi", "1Gi")
	rapid.Check(t, func(t *rapid.T) {
		snap := cluster().Without(objects{Nodes: sf.Nodes("a", "b")}).With(claims(claim))
		nodes, pools := map[string]*v1.Node{}, map[string]*metav1.LabelSelector{}
		for range 20 {
			name := draw.Pick(t, "name", "x", "y", "z")
			node, pool := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: draw.Labels(t, choices, 4)}}, capacity(name, "1Gi", "")
			pool.CSIStorageCapacities[0].NodeTopology = draw.Selector(t, choices)
			draw.Pick(t, "change",
				func() { snap, nodes[name] = snap.With(objects{Nodes: sf.List(node)}), node },
				func() { snap, pools[name] = snap.With(pool), pool.CSIStorageCapacities[0].NodeTopology },
				func() { snap = snap.Without(objects{Nodes: sf.List(node)}); delete(nodes, name) },
				func() { snap = snap.Without(pool); delete(pools, name) },
			)()
			eval, err := snap.Evaluate(sf.Pod("db", claim), localstorage.Options{})
			sf.Must(t, err)
			for _, node := range nodes {
				var got, want []string
				for _, pool := range eval.Explain(sf.List(node.Name))[0].Pools {
					got = append(got, pool.Name)
				}
				for name, topology := range pools {
					if selector, _ := metav1.LabelSelectorAsSelector(topology); selector.Matches(labels.Set(node.Labels)) {
						want = append(want, "csi/"+name)
					}
				}
				sf.Same(t, "the pools of "+node.Name, got, slices.Sorted(slices.Values(want)))
			}
		}
	})
}

// In a cluster of this size, forks share one layout of the nodes for several updates.
func TestEveryForkOfALargeClusterSeesItsOwnReports(t *testing.T) {
	const nodes = 64
	snap, sizes := cluster().With(claims(sf.Claim("data", "ssd", "1Gi"))), map[string]int64{}
	var forks []*localstorage.Snapshot
	var wants [][]string
	for step := range 4 * nodes {
		node := fmt.Sprint("n", step*7%nodes)
		sizes[node] = int64(step % 3)
		snap = snap.With(objects{Nodes: sf.Nodes(node)}).With(report(node, free{"ssd": localstorage.Amount(sizes[node])}))
		forks = append(forks, snap)
		wants = append(wants, slices.DeleteFunc(slices.Sorted(maps.Keys(sizes)), func(node string) bool { return sizes[node] == 0 }))
	}
	for step, fork := range slices.Backward(forks) {
		sf.Same(t, fmt.Sprint("feasible at step ", step), evaluate(t, fork, "db", sf.Claim("data", "ssd", "1Gi")).Feasible(), wants[step])
	}
}
