package podaffinity

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
)

// PodChangeMayHelp reports whether a change to another pod could let a refused pod
// pass on some node. before is nil for a pod that came, and after for one that went.
// Both are assumed to count, whatever their phase, so a scheduler can pass the pods of
// its events as they are. It is false if pod is nil or invalid.
//
// Of the snapshot it reads only the namespaces.
//
// It is never false for a change that helps. It is true if the other pod now matches
// the pod's required affinity, or no longer does so that the pod could be the first, or
// if required anti-affinity no longer keeps the two apart.
func (s *Snapshot) PodChangeMayHelp(pod, before, after *v1.Pod) bool {
	in, err := s.newIncomingPod(pod, Options{})
	if err != nil {
		return false
	}
	moved := before != nil && after != nil && before.Spec.NodeName != after.Spec.NodeName
	if moved {
		return in.isHelpedBy(before, nil) || in.isHelpedBy(nil, after)
	}
	return in.isHelpedBy(before, after)
}

// isHelpedBy compares two states of one pod on one node. Either may be nil.
func (in *incomingPod) isHelpedBy(before, after *v1.Pod) bool {
	attractedBefore, attractedAfter := in.isAttractedBy(before), in.isAttractedBy(after)
	if attractedAfter && !attractedBefore {
		return true
	}
	// If that was the last pod of its group, the incoming pod is now the first.
	if attractedBefore && !attractedAfter && in.selectsItself {
		return true
	}
	remaining := in.keysKeptApart(after)
	return slices.ContainsFunc(in.keysKeptApart(before), func(key string) bool { return !slices.Contains(remaining, key) })
}

func (in *incomingPod) isAttractedBy(other *v1.Pod) bool {
	return other != nil && len(in.required) > 0 && in.allSelect(in.required, other)
}

// keysKeptApart returns the topology keys in which the required anti-affinity of
// either pod keeps the two apart.
func (in *incomingPod) keysKeptApart(other *v1.Pod) (keys []string) {
	if other == nil {
		return nil
	}
	add := func(terms []*affinity.Term, target *v1.Pod) {
		for _, t := range terms {
			if isRequiredAnti(t) && in.selects(t, target) {
				keys = append(keys, t.TopologyKey)
			}
		}
	}
	theirs, _ := affinity.TermsOf(other) // A malformed term selects nothing.
	add(in.others, other)
	add(theirs, in.pod)
	return keys
}

// NodeChangeMayHelp reports whether a change to a node could let a refused pod pass
// on some node. before is nil for a node that came, and after for one that went. It
// is false if pod is nil or invalid.
//
// The snapshot must be the one that refused the pod, or a later one.
//
// It is never false for a change that helps. A new node may help if the pod has no
// required affinity, or the node has one of its keys. Any other change may help if it
// changes the node's domain for one of the pod's required terms, or for a placed pod's
// required anti-affinity to it.
func (s *Snapshot) NodeChangeMayHelp(pod *v1.Pod, before, after *v1.Node) bool {
	in, err := s.newIncomingPod(pod, Options{})
	if err != nil {
		return false
	}
	if before == nil && len(in.required) == 0 {
		return after != nil
	}
	changesDomain := func(t *affinity.Term) bool {
		oldValue, had := labelOf(before, t.TopologyKey)
		newValue, has := labelOf(after, t.TopologyKey)
		return had != has || oldValue != newValue
	}
	if slices.ContainsFunc(in.required, changesDomain) {
		return true
	}
	if before == nil {
		return false // The new node has none of the keys that the pod's affinity needs.
	}
	terms := slices.Clone(in.others)
	for t := range in.termsSelectingPod() {
		terms = append(terms, t)
	}
	return slices.ContainsFunc(terms, func(t *affinity.Term) bool { return isRequiredAnti(t) && changesDomain(t) })
}

func labelOf(node *v1.Node, key string) (value string, ok bool) {
	if node != nil {
		value, ok = node.Labels[key]
	}
	return value, ok
}

func isRequiredAnti(t *affinity.Term) bool { return t.Anti && !t.Preferred }
