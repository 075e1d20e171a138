package topologyspread

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/selector"
)

// countPerNode returns, for each row of nodes, how many of pod's neighbours in
// its namespace sel selects there. An empty selector counts nothing.
func (x *podIndex) countPerNode(pod *v1.Pod, sel selector.Selector, nodes *nodeset.Table) []int32 {
	counts := make([]int32, nodes.Len())
	if len(sel) == 0 {
		return counts
	}
	add := func(node string, n int32) {
		if row := nodes.Row(node); row != nodeset.None {
			counts[row] += n
		}
	}
	ns := x.namespaces.At(pod.Namespace)
	if i, ok := ns.rarestRequirement(sel); ok {
		others := slices.Delete(slices.Clone(sel), i, i+1)
		for p := range ns.labelled(sel[i]) {
			if others.Matches(p.labels) {
				add(p.node, 1)
			}
		}
	} else {
		// The selector only excludes. Start from every pod, and take each
		// excluded one away under the first requirement that it fails.
		for node, n := range ns.perNode.All() {
			add(node, n)
		}
		for i, excluded := range sel {
			for p := range ns.labelled(excluded) {
				if sel[:i].Matches(p.labels) {
					add(p.node, -1)
				}
			}
		}
	}
	if own := x.find(pod); own != nil && sel.Matches(own.labels) {
		add(own.node, -1)
	}
	return counts
}

// rarestRequirement finds the requirement, among those not negated, that the
// fewest pods meet.
func (ns namespacePods) rarestRequirement(sel selector.Selector) (index int, ok bool) {
	fewest := 0
	for i, r := range sel {
		if r.Negated {
			continue
		}
		label, pods := ns.byLabel.At(r.Key), 0
		if r.AnyValue {
			pods = label.total
		}
		for _, value := range r.Values {
			pods += label.byValue.Count(value)
		}
		if !ok || pods < fewest {
			index, fewest, ok = i, pods, true
		}
	}
	return index, ok
}

// labelled yields the pods that have the label which r asks for or rules out.
func (ns namespacePods) labelled(r selector.Requirement) iter.Seq[*placedPod] {
	byValue := ns.byLabel.At(r.Key).byValue
	values := slices.Values(r.Values)
	if r.AnyValue {
		values = byValue.Keys()
	}
	return func(yield func(*placedPod) bool) {
		for value := range values {
			for pod := range byValue.Members(value) {
				if !yield(pod) {
					return
				}
			}
		}
	}
}
