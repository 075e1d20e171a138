package main

import v1 "k8s.io/api/core/v1"

// A preemption is the part of a placement that says what could make room.
type preemption struct{}

func (*preemption) writeTo(*page) {}

// A preemptor is asked about a pod that fits none of the candidates. Victims
// passed to fitsWithout must come from cluster.podsOn, and not be the pod's own
// copy.
type preemptor func(pod *v1.Pod, candidates []string, fitsWithout func(node string, victims []*v1.Pod) bool) *preemption

func newPreemptor(*cluster, *options) (preemptor, error) {
	return func(*v1.Pod, []string, func(string, []*v1.Pod) bool) *preemption { return nil }, nil
}
