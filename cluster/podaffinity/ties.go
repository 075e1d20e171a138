package podaffinity

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/affinity"
)

// A tie is what one term does for each placed pod that it links to the subject:
// it adds weight to the tally of an effect, in that pod's domain of the key.
type tie struct {
	effect effect
	key    string
	weight int64
}

// ownTie is the tie of one of the subject's terms, other than required affinity.
func (s *subject) ownTie(t *affinity.Term) tie {
	if t.Preferred {
		return tie{sways, t.TopologyKey, signedWeight(t)}
	}
	return tie{isAvoided, t.TopologyKey, 1}
}

// placedTie is the tie of a placed pod's term that selects the subject, if that
// has any effect.
func (s *subject) placedTie(t *affinity.Term) (tie, bool) {
	switch {
	case t.Preferred:
		return tie{sways, t.TopologyKey, signedWeight(t)}, s.scored
	case t.Anti:
		return tie{repels, t.TopologyKey, 1}, true
	default:
		return tie{sways, t.TopologyKey, s.options.hardWeight()}, s.scored && s.options.hardWeight() > 0
	}
}

func signedWeight(t *affinity.Term) int64 {
	if t.Anti {
		return -int64(t.Weight)
	}
	return int64(t.Weight)
}

func (s *subject) covers(t *affinity.Term, namespace string) bool {
	if !t.HasNamespaceSelector {
		return t.Covers(namespace, nil)
	}
	return t.Covers(namespace, s.namespaces.of(namespace))
}

func (s *subject) selects(t *affinity.Term, pod *v1.Pod) bool {
	return t.Selector.Matches(pod.Labels) && s.covers(t, pod.Namespace)
}

func (s *subject) allSelect(terms []*affinity.Term, pod *v1.Pod) bool {
	for _, t := range terms {
		if !s.selects(t, pod) {
			return false
		}
	}
	return true
}
