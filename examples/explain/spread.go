package main

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

func prepareTopologySpread(c *cluster, _ *options) (evaluator, error) {
	objects, err := manifest.Decode[topologyspread.Objects](c.objects)
	if err != nil {
		return nil, err
	}
	snap := topologyspread.NewSnapshot(objects)
	return func(pod *v1.Pod) (evaluation, error) {
		args, err := manifest.PluginArgs[topologyspread.Options](c.objects, pod.Spec.SchedulerName, "PodTopologySpread", "IndexedTopologySpread")
		if err != nil {
			return evaluation{}, inputError{err}
		}
		eval, err := snap.Evaluate(pod, args)
		if err != nil {
			return evaluation{}, err
		}
		return evaluation{
			explain: func(nodes []string) []row {
				return rowsOf(eval.Explain(nodes), func(x *topologyspread.Explanation) row { return newRow(x.Reason, &x.Score, x) })
			},
			fitsWithout: func(node string, victims []*v1.Pod) bool {
				trial := eval
				for _, victim := range victims {
					trial = trial.WithoutPod(victim, node)
				}
				return trial.Filter(node).Fits()
			},
			silent:     !eval.HasFilter() && !eval.HasScore(),
			notChecked: missingWorkloads("default constraints", objects, pod),
		}, nil
	}, nil
}

func prepareSelectorSpread(c *cluster, _ *options) (evaluator, error) {
	objects, err := manifest.Decode[topologyspread.Objects](c.objects)
	if err != nil {
		return nil, err
	}
	snap := topologyspread.NewSnapshot(objects)
	return func(pod *v1.Pod) (evaluation, error) {
		eval, err := snap.EvaluateSelectorSpread(pod)
		if err != nil {
			return evaluation{}, err
		}
		return evaluation{
			explain: func(nodes []string) []row {
				return rowsOf(eval.Explain(nodes), func(x *topologyspread.SelectorSpreadExplanation) row { return newRow(x.Reason, &x.Score, x) })
			},
			notChecked: missingWorkloads("the selector to spread by", objects, pod),
		}, nil
	}, nil
}

// missingWorkloads says if the input lacks the objects from which the selector
// of a pod without constraints comes.
func missingWorkloads(what string, o topologyspread.Objects, pod *v1.Pod) []string {
	if len(pod.Spec.TopologySpreadConstraints) > 0 {
		return nil
	}
	unknown := what + ", which could not be worked out: the input has no "
	if len(o.Services)+len(o.ReplicationControllers)+len(o.ReplicaSets)+len(o.StatefulSets) == 0 {
		return []string{unknown + "Services or controllers"}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return nil
	}
	present, read := map[[2]string]bool{
		{"v1", "ReplicationController"}: contains(o.ReplicationControllers, pod.Namespace, owner.Name),
		{"apps/v1", "ReplicaSet"}:       contains(o.ReplicaSets, pod.Namespace, owner.Name),
		{"apps/v1", "StatefulSet"}:      contains(o.StatefulSets, pod.Namespace, owner.Name),
	}[[2]string{owner.APIVersion, owner.Kind}]
	if read && !present {
		return []string{unknown + owner.Kind + " " + owner.Name}
	}
	return nil
}

func contains[T metav1.Object](objects []T, namespace, name string) bool {
	return slices.ContainsFunc(objects, func(o T) bool { return o.GetNamespace() == namespace && o.GetName() == name })
}
