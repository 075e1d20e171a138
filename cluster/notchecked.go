package cluster

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/newer"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// NotChecked names what a real scheduler would weigh for this pod and the decision
// did not: features that no policy here covers, and kinds of object that the
// snapshot lacks. For most pods it is empty.
func (d *Decision) NotChecked() []string {
	q := d.question
	gaps := slices.Concat(q.gaps, podGaps(q.pod), q.schedulerGaps(), q.storageGaps())
	for _, p := range d.chain.parts {
		if p.notChecked != nil {
			gaps = append(gaps, p.notChecked()...)
		}
	}
	return appendNew(nil, gaps...)
}

// appendNew appends the gaps that are not yet in the list.
func appendNew(list []string, gaps ...string) []string {
	for _, gap := range gaps {
		if !slices.Contains(list, gap) {
			list = append(list, gap)
		}
	}
	return list
}

func podGaps(pod *v1.Pod) (gaps []string) {
	add := func(gap string, applies bool) {
		if applies {
			gaps = append(gaps, gap)
		}
	}
	for _, gate := range pod.Spec.SchedulingGates {
		gaps = append(gaps, fmt.Sprintf("scheduling gates: the pod is not scheduled until %q is removed", gate.Name))
	}
	add("resource claims", len(pod.Spec.ResourceClaims) > 0)
	add("the pod's group", inGroup(pod))
	add("the features that the pod needs a node to declare", needsDeclaredFeatures(pod))
	return gaps
}

// preemptionGaps says if a pod that finds no node may outrank others. It goes by the
// PriorityClasses, which is much cheaper than looking at every pod.
func (d *Decision) preemptionGaps() []string {
	pod, lowest := d.question.pod, int32(0)
	for class := range all[*schedulingv1.PriorityClass](d.question.snapshot) {
		lowest = min(lowest, class.Value)
	}
	if podstate.Priority(pod) <= lowest || neverPreempts(pod) || d.rejecting() != nil {
		return nil
	}
	return []string{fmt.Sprintf("preemption: the scheduler may make room for %s by evicting pods of a lower priority", d.question.snapshot.WorkloadOf(pod))}
}

// inGroup knows Kubernetes' own groups, and the marks of coscheduling and Volcano.
func inGroup(pod *v1.Pod) bool {
	return newer.HasSchedulingGroup(pod) || pod.Labels["scheduling.x-k8s.io/pod-group"] != "" ||
		pod.Labels["pod-group.scheduling.sigs.k8s.io"] != "" || pod.Annotations["scheduling.k8s.io/group-name"] != ""
}

func needsDeclaredFeatures(pod *v1.Pod) bool {
	if pod.Spec.HostNetwork && pod.Spec.HostUsers != nil && !*pod.Spec.HostUsers {
		return true
	}
	restartsAll := func(rule v1.ContainerRestartRule) bool { return rule.Action == "RestartAllContainers" }
	hasOptions := func(mount v1.VolumeMount) bool { return len(newer.BindMountOptions.Of(&mount)) > 0 }
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c v1.Container) bool {
		return slices.ContainsFunc(c.RestartPolicyRules, restartsAll) || slices.ContainsFunc(c.VolumeMounts, hasOptions)
	})
}

// schedulerGaps names the parts of the pod's scheduler that are not re-created here.
func (q *question) schedulerGaps() (gaps []string) {
	if _, own := q.options.profileOf(q.pod); !own {
		gaps = append(gaps, fmt.Sprintf("the profile of the scheduler %q, for which the default stands in", q.pod.Spec.SchedulerName))
	}
	for _, e := range q.plan.extenders {
		if e.concerns(q.pod) {
			gaps = append(gaps, "the extender at "+e.address())
		}
	}
	for _, name := range slices.Concat(q.plan.Filters, slices.Sorted(maps.Keys(q.plan.Weights))) {
		on := slices.Contains(q.plan.Filters, name) || q.plan.Weights[name] > 0
		if _, known := findPlugin(name); on && !known && !q.snapshot.hasJoined(name) {
			gaps = append(gaps, "the plugin "+name)
		}
	}
	return gaps
}

func (q *question) defaultConstraintGaps() []string {
	if o := q.plan.TopologySpread; o.DefaultingType == topologyspread.ListDefaulting && len(o.DefaultConstraints) == 0 {
		return nil
	}
	return q.selectorGaps("default constraints")
}

// selectorGaps says if the snapshot lacks the controller from which a pod without
// constraints takes its selector.
func (q *question) selectorGaps(what string) []string {
	s, pod, owner := q.snapshot, q.pod, metav1.GetControllerOfNoCopy(q.pod)
	if owner == nil || len(pod.Spec.TopologySpreadConstraints) > 0 {
		return nil
	}
	var missing bool
	switch owner.APIVersion + " " + owner.Kind {
	case "v1 ReplicationController":
		missing = get[*v1.ReplicationController](s, pod.Namespace, owner.Name) == nil
	case "apps/v1 ReplicaSet":
		missing = get[*appsv1.ReplicaSet](s, pod.Namespace, owner.Name) == nil
	case "apps/v1 StatefulSet":
		missing = get[*appsv1.StatefulSet](s, pod.Namespace, owner.Name) == nil
	}
	if !missing {
		return nil
	}
	return []string{fmt.Sprintf("%s, which could not be worked out: the input has no %s %s", what, owner.Kind, owner.Name)}
}
