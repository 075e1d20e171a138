package nodefit_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// manyNodes returns a cluster of several chunks of rows, and a pod to place. Amounts are
// multiples of the unit. In a ragged cluster, some nodes are full or lack a resource.
func manyNodes(random *rand.Rand, unit int64, ragged bool) (objects cluster.Objects, pod *v1.Pod) {
	amounts := func(least, most int64) v1.ResourceList {
		draw := func() int64 {
			if ragged && random.IntN(20) == 0 {
				return 0
			}
			return unit * (least + random.Int64N(most-least+1))
		}
		return v1.ResourceList{
			v1.ResourceCPU: *resource.NewMilliQuantity(draw(), resource.DecimalSI), v1.ResourceMemory: *resource.NewQuantity(draw(), resource.BinarySI),
		}
	}
	newPod := func(name, node string, requests v1.ResourceList) *v1.Pod {
		pod := cf.Pod(name, node, "")
		pod.Spec.Containers = []v1.Container{{Resources: v1.ResourceRequirements{Requests: requests}}}
		return pod
	}
	least := random.Int64N(60)
	most := least + 1 + random.Int64N(50)
	for i := range 130 + random.IntN(20) {
		node := cf.Node(fmt.Sprint("n", i), "")
		node.Status.Allocatable = amounts(100, 120)
		node.Status.Allocatable[v1.ResourcePods] = resource.MustParse("9")
		objects.Nodes, objects.Pods = append(objects.Nodes, node), append(objects.Pods, newPod(node.Name, node.Name, amounts(least, most)))
	}
	return objects, newPod("new", "", amounts(1, 1+random.Int64N(30)))
}

func TestSweepsEqualNaiveOnManyNodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 24 {
		objects, pod := manyNodes(random, []int64{1, 1<<39 - 1, 1<<46 - 1}[round%3], round%2 == 0)
		var options cluster.Options
		if round%4 == 3 {
			options.NodeFit.ScoringStrategy.Type = nodefit.MostAllocated
		}
		eval, err := snapshotOf(objects).Evaluate(pod, options.NodeFit)
		cf.Must(t, err)
		simple, feasible := naive{objects, pod, options.NodeFit}, eval.Feasible()
		explanations := eval.Explain(feasible)
		for _, node := range objects.Nodes {
			i, fits := slices.BinarySearch(feasible, node.Name)
			cf.Same(t, "verdict on "+node.Name, fits, simple.filter(node).Fits())
			if fits {
				cf.Same(t, "scores of "+node.Name, scoresIn(explanations[i]), simple.scores(node, []*v1.Node{node}))
			}
		}
	}
}

// A decision scores the balance only of the nodes that it could make the best.
func TestNoNodeIsWronglyLeftOutOfTheRace(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 10 {
		objects, _ := manyNodes(random, 1000, round%2 == 0)
		snap := cluster.NewSnapshot(objects)
		for range 30 {
			pod := cf.Pod("new", "", fmt.Sprintf("containers: [{resources: {requests: {cpu: %d, memory: %dk}}}]", random.IntN(30), random.IntN(30)))
			weights := map[string]int64{"NodeResourcesBalancedAllocation": 1 + random.Int64N(9)}
			d, err := snap.Decide(t.Context(), pod, cluster.Options{Profile: cluster.Profile{Weights: weights}})
			cf.Must(t, err)
			totals, want := d.Totals(), ""
			for _, node := range slices.Sorted(maps.Keys(totals)) {
				if want == "" || totals[node] > totals[want] {
					want = node
				}
			}
			best, _ := d.Best()
			cf.Same(t, "best node", best, want)
		}
	}
}
