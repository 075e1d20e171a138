package clustertest_test

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
)

// This policy prefers nodes with few pods, but forgets that a finished pod takes
// no room. In a test, draw the scenarios inside rapid.Check, which also shrinks the
// one that fails.
func Example() {
	fewestPods := cluster.PolicyFunc(func(_ context.Context, snap *cluster.Snapshot, _ *v1.Pod) (cluster.Evaluation, error) {
		return cluster.Evaluation{Score: func(nodes []string) []int64 {
			scores := make([]int64, len(nodes))
			for i, node := range nodes {
				scores[i] = int64(max(0, 100-len(snap.PodsOn(node))))
			}
			return scores
		}}, nil
	})

	s := clustertest.Scenarios().Example(1)
	s.Options.Policies = []string{clustertest.PolicyName} // leaves out the built-in ones
	fmt.Println(clustertest.UpdatesEqualRebuild(s, fewestPods))
	broken, _, _ := strings.Cut(clustertest.IgnoresBystanders(s, fewestPods).Error(), " (")
	fmt.Println(broken)
	// Output:
	// <nil>
	// the answer changed with a copy of the pod that has succeeded on node n0
}
