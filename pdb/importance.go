package pdb

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// Candidates returns those of a node's pods that kube-scheduler would let the
// preemptor displace, the most important first: the unfinished ones of lower
// priority. There are none if its preemptionPolicy is Never.
//
// A pod is more important if it has a higher priority, then if it started earlier, and
// then if it is first by namespace and name.
func Candidates(preemptor *v1.Pod, pods []*v1.Pod) []*v1.Pod {
	if preemptor == nil {
		return nil
	}
	if policy := preemptor.Spec.PreemptionPolicy; policy != nil && *policy == v1.PreemptNever {
		return nil
	}
	candidates := slices.DeleteFunc(distinct(pods), func(pod *v1.Pod) bool {
		return podstate.Priority(pod) >= podstate.Priority(preemptor) || podstate.Finished(pod)
	})
	slices.SortFunc(candidates, compareImportance)
	return candidates
}

// byImportance returns the distinct pods, the most important first.
func byImportance(pods []*v1.Pod) []*v1.Pod {
	pods = distinct(pods)
	slices.SortFunc(pods, compareImportance)
	return pods
}

// distinct returns a new slice without nil entries. Of two pods with one
// namespace and name the last wins.
func distinct(pods []*v1.Pod) []*v1.Pod {
	kept := make([]*v1.Pod, 0, len(pods))
	seen := make(map[types.NamespacedName]bool, len(pods))
	for _, pod := range slices.Backward(pods) {
		if pod != nil && !seen[object.Key(pod)] {
			seen[object.Key(pod)] = true
			kept = append(kept, pod)
		}
	}
	return kept
}

// compareImportance puts higher priority first, then the earlier start. Names
// settle what kube-scheduler leaves to chance.
func compareImportance(a, b *v1.Pod) int {
	if order := cmp.Or(cmp.Compare(podstate.Priority(b), podstate.Priority(a)), compareStart(a, b)); order != 0 {
		return order
	}
	return object.CompareKeys(object.Key(a), object.Key(b))
}

// compareStart takes a pod that has not started as the latest.
func compareStart(a, b *v1.Pod) int {
	switch x, y := a.Status.StartTime, b.Status.StartTime; {
	case x == y:
		return 0
	case x == nil:
		return +1
	case y == nil:
		return -1
	default:
		return x.Compare(y.Time)
	}
}
