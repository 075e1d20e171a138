package podaffinity

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
)

// A contribution is what one term adds for each placed pod that it matches with the
// incoming pod: this weight, to the tally of this effect and key, in that pod's domain.
type contribution struct {
	effect effect
	key    string
	weight int64
}

// ownContribution is for one of the incoming pod's terms, other than required affinity.
func (in *incomingPod) ownContribution(t *affinity.Term) contribution {
	if t.Preferred {
		return contribution{scoring, t.TopologyKey, signedWeight(t)}
	}
	return contribution{requiredAntiAffinity, t.TopologyKey, 1}
}

// placedContribution is for a placed pod's term that selects the incoming pod. It is
// false if the options leave that term without effect.
func (in *incomingPod) placedContribution(t *affinity.Term) (contribution, bool) {
	switch {
	case t.Preferred:
		return contribution{scoring, t.TopologyKey, signedWeight(t)}, in.scored
	case t.Anti:
		return contribution{existingAntiAffinity, t.TopologyKey, 1}, true
	default:
		return contribution{scoring, t.TopologyKey, in.options.hardWeight()}, in.scored && in.options.hardWeight() > 0
	}
}

func signedWeight(t *affinity.Term) int64 {
	if t.Anti {
		return -int64(t.Weight)
	}
	return int64(t.Weight)
}

func (in *incomingPod) covers(t *affinity.Term, namespace string) bool {
	if !t.HasNamespaceSelector {
		return t.Covers(namespace, nil)
	}
	return t.Covers(namespace, in.namespaces.of(namespace))
}

func (in *incomingPod) selects(t *affinity.Term, pod *v1.Pod) bool {
	return t.Selector.Matches(pod.Labels) && in.covers(t, pod.Namespace)
}

func (in *incomingPod) allSelect(terms []*affinity.Term, pod *v1.Pod) bool {
	for _, t := range terms {
		if !in.selects(t, pod) {
			return false
		}
	}
	return true
}
