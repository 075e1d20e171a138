package arbitertest_test

import (
	"errors"
	"fmt"

	"github.com/schedpolicy/schedpolicy/arbiter/arbitertest"
)

// The script prefers nodes whose load is steady. Its author thought of missing metrics,
// but not of a node that is completely idle.
func ExampleCheckScript() {
	err := arbitertest.CheckScript(`
		function score() {
			const cpu = node.metric.cpu;
			return cpu?.avg === undefined ? 50 : 100 * cpu.avg / cpu.max;
		}`)

	if found, ok := errors.AsType[*arbitertest.Counterexample](err); ok {
		objects := found.Scenario.Objects
		fmt.Println(found.Failure)
		fmt.Println("other pods:", len(objects.Pods))
		for _, indicant := range objects.Indicants {
			for name, series := range indicant.Status.Metrics {
				for _, record := range series[0].Records {
					fmt.Println(name, "record:", record.Value)
				}
			}
		}
	}
	// Output:
	// script on node n0: score returned NaN, not a number from 0 to 100
	// other pods: 0
	// cpu record: 0
}

// A scorer that hands out scores by position breaks the law. In a test, draw the
// scenarios with rapid.Check, which also shrinks them.
func ExampleScoreIgnoresOtherNodes() {
	byPosition := func(_ arbitertest.Scenario, nodes []string) (scores []int64) {
		for i := range nodes {
			scores = append(scores, int64(10*i))
		}
		return scores
	}
	for seed := range 100 {
		s := arbitertest.Scenarios().Example(seed)
		if err := arbitertest.ScoreIgnoresOtherNodes(s, byPosition); err != nil {
			fmt.Println("by position:", err)
			fmt.Println("the library:", arbitertest.ScoreIgnoresOtherNodes(s, arbitertest.Score))
			break
		}
	}
	// Output:
	// by position: node n1 scores 10 among the others, but 0 alone
	// the library: <nil>
}
