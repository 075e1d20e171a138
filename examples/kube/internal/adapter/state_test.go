package adapter_test

import (
	"fmt"
	"testing"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
)

func TestEachNodeGetsItsOwnScore(t *testing.T) {
	const scores adapter.Scores = "scores"
	for _, want := range [][]int64{{7}, {0, 100}, {100, 0, 100, 40, 100}, {0, 0, 1}} {
		state, nodes := framework.NewCycleState(), make([]fwk.NodeInfo, len(want))
		if _, status := scores.Of(state, "0"); status.Code() != fwk.Error {
			t.Errorf("before Compute the status is %v, want an error", status)
		}
		for i := range nodes {
			nodes[i] = newNode(fmt.Sprint(i))
		}
		scores.Compute(state, nodes, func([]string) []int64 { return want })
		for i := range nodes {
			if got, status := scores.Of(state, fmt.Sprint(i)); got != want[i] || !status.IsSuccess() {
				t.Errorf("node %d of %v scores %d (%v)", i, want, got, status)
			}
		}
	}
}
