package topologyspread

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// countPerNode returns, for each row, how many other pods of pod's namespace
// sel selects there. An empty selector counts nothing.
func countPerNode(index *core.Index, pod *v1.Pod, sel selector.Selector) []int32 {
	counts := make([]int32, index.Nodes.Size())
	if len(sel) == 0 {
		return counts
	}
	index.Pods.Namespace(pod.Namespace).CountByNode(sel, podindex.Running, func(node string, n int32) {
		if row := index.Nodes.Row(node); row != nodeset.None {
			counts[row] += n
		}
	})
	if own := index.OwnCopy(pod, podindex.Running); own.Entry != nil && sel.Matches(own.Entry.Labels) {
		counts[own.Row]--
	}
	return counts
}

func canCount(pod *v1.Pod) bool {
	return !podstate.Terminating(pod) && !podstate.Finished(pod)
}
