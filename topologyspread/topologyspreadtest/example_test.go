package topologyspreadtest_test

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/topologyspread/topologyspreadtest"
)

// This scorer prefers nodes with few pods, but forgets that some pods do not
// count. In a test, draw the scenarios inside rapid.Check, which also shrinks
// the one that fails.
func Example() {
	fewestPods := func(s topologyspreadtest.Scenario, nodes []string) []int64 {
		pods := map[string]int64{}
		for _, pod := range s.Objects.Pods {
			pods[pod.Spec.NodeName]++
		}
		scores := make([]int64, len(nodes))
		for i, node := range nodes {
			scores[i] = max(0, 100-pods[node])
		}
		return scores
	}

	s := topologyspreadtest.Scenarios().Example(1)
	fmt.Println(topologyspreadtest.ScoreInRange(s, fewestPods))
	broken, _, _ := strings.Cut(topologyspreadtest.ScoreIgnoresBystanders(s, fewestPods).Error(), " (")
	fmt.Println(broken)
	// Output:
	// <nil>
	// the answer changed when node n0 gained a copy of the pod, terminating
}
