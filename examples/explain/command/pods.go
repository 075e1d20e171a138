package command

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// chosenPods returns the pods of -pod, taken off their nodes, or else the
// unscheduled ones that -n and -workload leave, by name.
func (in *input) chosenPods(o *options) (pods []*v1.Pod, err error) {
	if len(o.pods) > 0 {
		return in.namedPods(o)
	}
	if len(in.objects.Pods) == 0 && !in.isLive {
		return nil, in.lacks("pods (to place those of a workload, give it with -apply)")
	}
	if err := in.checkChoice(o); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(in.snapshot.PodsOn(""), func(pod *v1.Pod) bool {
		inWorkload := len(o.workloads) == 0 || slices.ContainsFunc(o.workloads, func(w cluster.Workload) bool { return in.belongsTo(pod, w) })
		return !report.IsActive(pod) || !inWorkload || !o.asksAbout(pod.Namespace)
	}), nil
}

func (in *input) namedPods(o *options) (pods []*v1.Pod, err error) {
	seen := map[*v1.Pod]bool{}
	for _, key := range o.pods {
		pod, err := in.pod(key)
		if err != nil {
			return nil, err
		}
		if !seen[pod] {
			unplaced := *pod
			unplaced.Spec.NodeName = ""
			pods, seen[pod] = append(pods, &unplaced), true
		}
	}
	return pods, nil
}

// checkChoice refuses a namespace or workload with no pods at all. A misspelled name would
// otherwise give the answer "nothing is waiting".
func (in *input) checkChoice(o *options) error {
	if (o.namespace == "" || o.namespaceIsImplied) && len(o.workloads) == 0 {
		return nil
	}
	namespaces, workloads := map[string]bool{}, map[string]bool{}
	for _, pod := range in.objects.Pods {
		namespaces[pod.Namespace], workloads[in.snapshot.WorkloadOf(pod).String()] = true, true
	}
	for _, namespace := range in.objects.Namespaces {
		namespaces[namespace.Name] = true
	}
	if o.namespace != "" && !o.namespaceIsImplied && !namespaces[o.namespace] && len(o.apply) == 0 {
		return in.lacksOne("pod in namespace", o.namespace, slices.Collect(maps.Keys(namespaces)))
	}
	for _, w := range o.workloads {
		if !hasWorkload(in.objects, w) && !slices.ContainsFunc(in.objects.Pods, func(pod *v1.Pod) bool { return in.belongsTo(pod, w) }) {
			return in.lacksOne("pod of", w.String(), slices.Collect(maps.Keys(workloads)))
		}
	}
	return nil
}

// belongsTo takes a pod's own controller as well as that one's Deployment.
func (in *input) belongsTo(pod *v1.Pod, w cluster.Workload) bool {
	if pod.Namespace != w.Namespace {
		return false
	}
	top, owner := in.snapshot.WorkloadOf(pod), metav1.GetControllerOfNoCopy(pod)
	isWanted := func(kind, name string) bool { return name == w.Name && strings.EqualFold(kind, w.Kind) }
	return isWanted(top.Kind, top.Name) || owner != nil && isWanted(owner.Kind, owner.Name)
}

// reportedBy returns what the cluster's own scheduler said of a waiting pod, or "".
func reportedBy(pod *v1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == v1.PodScheduled && c.Status == v1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}
