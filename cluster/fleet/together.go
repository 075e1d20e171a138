package fleet

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
)

func mayFollow(pod *v1.Pod) bool {
	return pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAffinity != nil
}

// follows reports whether a pod has required affinity to the other's node.
func follows(pod, other *v1.Pod) bool {
	if !mayFollow(pod) || pod.Namespace != other.Namespace {
		return false
	}
	return slices.ContainsFunc(pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, func(term v1.PodAffinityTerm) bool {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return err == nil && term.TopologyKey == v1.LabelHostname && selector.Matches(labels.Set(other.Labels))
	})
}

// bundled replaces each class that others follow, and its followers, by a class of one pod
// that is as large as all of them. It leaves them apart if no one node could take them.
func (m *market) bundled(classes []*class) []*class {
	for i := range classes {
		leader := classes[i]
		if leader == nil || leader.refusal != "" {
			continue
		}
		var members []int
		for j, c := range classes {
			if c != nil && follows(c.pods[0], leader.pods[0]) {
				members = append(members, j)
			}
		}
		if len(members) == 0 {
			continue
		}
		if !slices.Contains(members, i) {
			members = append(members, i)
		}
		bundle := &class{pods: leader.pods[:1], request: make(packing.Amounts, len(m.resources)), limits: slices.Clone(leader.limits)}
		for _, j := range members {
			bundle.take(classes[j])
		}
		if !m.sells(bundle) {
			continue
		}
		for _, j := range members {
			classes[j] = nil
		}
		classes[i] = bundle
	}
	return slices.DeleteFunc(classes, func(c *class) bool { return c == nil })
}

// take adds all of a class's pods to a bundle.
func (c *class) take(member *class) {
	c.request.Add(member.request, float64(len(member.pods)))
	for i, limit := range member.limits {
		// A follower is refused everywhere until its leader runs, so that says nothing of the machine.
		if member.refusal == "" && limit < len(member.pods) || member.refusal != "" && len(member.pods) > 1 && mayCrowd(member.pods[0]) {
			c.limits[i] = 0
		}
	}
}

func (m *market) sells(c *class) bool {
	for i, limit := range c.limits {
		if limit > 0 && m.machines[i].Room.Holds(c.request) > 0 {
			return true
		}
	}
	return false
}
