package topologyspread

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// countPerNode returns, for each row, how many other pods of pod's namespace
// sel selects there. An empty selector counts nothing.
func countPerNode(index *core.Index, pod *v1.Pod, sel selector.Selector) (counts counters) {
	if len(sel) == 0 {
		return counts
	}
	b := new(immutable.Batch)
	index.Pods.Namespace(pod.Namespace).CountByRow(sel, podindex.Running, func(row, n int32) { counts.add(b, row, n) })
	if own := index.OwnCopy(pod, podindex.Running); own.Entry != nil && sel.Matches(own.Entry.Labels) {
		counts.add(b, own.Row, -1)
	}
	return counts
}

func canCount(pod *v1.Pod) bool {
	return podstate.Active(pod)
}
