package nodefit_test

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// naive is the policy as plain loops, for objects that an API server has admitted.
type naive struct {
	cluster.Objects
	pod     *v1.Pod
	options nodefit.Options
}

func (n naive) podsOn(node *v1.Node) []*v1.Pod {
	return clusterfixture.PodsOn(n.Objects, node.Name, n.pod)
}

func (n naive) on(plugin string) bool { return !slices.Contains(n.options.DisabledFilters, plugin) }

func (n naive) ownAffinity() *v1.NodeAffinity {
	return cmp.Or(cmp.Or(n.pod.Spec.Affinity, &v1.Affinity{}).NodeAffinity, &v1.NodeAffinity{})
}

func (n naive) addedAffinity() *v1.NodeAffinity {
	return cmp.Or(n.options.AddedAffinity, &v1.NodeAffinity{})
}

// named reports whether the pod's lists of node names leave this one in.
func (n naive) named(name string) bool {
	if own := n.pod.Spec.NodeName; own != "" && own != name && n.on("NodeName") {
		return false
	}
	required := n.ownAffinity().RequiredDuringSchedulingIgnoredDuringExecution
	return required == nil || !n.on("NodeAffinity") || slices.ContainsFunc(required.NodeSelectorTerms, func(term v1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchFields, func(r v1.NodeSelectorRequirement) bool {
			return r.Operator == v1.NodeSelectorOpIn && !slices.Contains(r.Values, name)
		})
	})
}

func (n naive) filter(node *v1.Node) nodefit.Reason {
	own, _ := nodeaffinity.GetRequiredNodeAffinity(n.pod).Match(node)
	added, _ := nodeaffinity.GetRequiredNodeAffinity(&v1.Pod{Spec: v1.PodSpec{Affinity: &v1.Affinity{NodeAffinity: n.addedAffinity()}}}).Match(node)
	cordon := v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}
	short, hopeless := n.shortOf(node)
	switch {
	case !n.named(node.Name) && node.Name != n.pod.Status.NominatedNodeName:
		return nodefit.ReasonNotNamed
	case n.on("NodeUnschedulable") && node.Spec.Unschedulable && !n.tolerates(cordon):
		return nodefit.ReasonCordoned
	case n.on("TaintToleration") && n.untolerated(node, v1.TaintEffectNoSchedule)+n.untolerated(node, v1.TaintEffectNoExecute) > 0:
		return nodefit.ReasonTaint
	case n.on("NodeAffinity") && !added:
		return nodefit.ReasonAddedAffinity
	case n.on("NodeAffinity") && !own:
		return nodefit.ReasonAffinity
	case n.on("NodePorts") && n.portIsTaken(node):
		return nodefit.ReasonPorts
	case n.on("NodeResourcesFit") && hopeless:
		return nodefit.ReasonTooSmall
	case n.on("NodeResourcesFit") && len(short) > 0:
		return nodefit.ReasonInsufficient
	default:
		return nodefit.ReasonFits
	}
}

func (n naive) tolerates(taint v1.Taint) bool {
	return slices.ContainsFunc(n.pod.Spec.Tolerations, func(t v1.Toleration) bool {
		return cmp.Or(t.Key, taint.Key) == taint.Key && cmp.Or(t.Effect, taint.Effect) == taint.Effect &&
			(t.Operator == v1.TolerationOpExists || t.Value == taint.Value)
	})
}

func (n naive) untolerated(node *v1.Node, effect v1.TaintEffect) (count int64) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect == effect && !n.tolerates(taint) {
			count++
		}
	}
	return count
}

// lasting returns the containers that run for as long as the pod does.
func lasting(pod *v1.Pod) []v1.Container {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c v1.Container) bool { return c.RestartPolicy == nil })
	return append(sidecars, pod.Spec.Containers...)
}

func ports(pods ...*v1.Pod) (all []v1.ContainerPort) {
	for _, pod := range pods {
		for _, c := range lasting(pod) {
			all = append(all, c.Ports...)
		}
	}
	return all
}

func (n naive) portIsTaken(node *v1.Node) bool {
	everywhere := func(p v1.ContainerPort) bool { return p.HostIP == "" || p.HostIP == "0.0.0.0" }
	for _, a := range ports(n.pod) {
		for _, b := range ports(n.podsOn(node)...) {
			if a.HostPort > 0 && a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || everywhere(a) || everywhere(b)) {
				return true
			}
		}
	}
	return false
}

// shortOf returns the resources that the node lacks, sorted, and whether it would
// lack one even when empty.
func (n naive) shortOf(node *v1.Node) (short []v1.ResourceName, hopeless bool) {
	for _, name := range everyResource() {
		group, _, extended := strings.Cut(string(name), "/")
		ignored := slices.Contains(n.options.IgnoredResources, name) || slices.Contains(n.options.IgnoredResourceGroups, group)
		wanted, allocatable := request(n.pod, name, false), amountOf(node.Status.Allocatable, name)
		if wanted > 0 && (!extended || !ignored) && wanted+n.requested(node, name, false) > allocatable {
			short, hopeless = append(short, name), hopeless || wanted > allocatable
		}
	}
	if int64(len(n.podsOn(node))) >= node.Status.Allocatable.Pods().Value() {
		short = append(short, v1.ResourcePods)
	}
	return short, hopeless
}

func everyResource() []v1.ResourceName {
	return []v1.ResourceName{v1.ResourceCPU, v1.ResourceEphemeralStorage, "example.com/gpu", "hugepages-2Mi", v1.ResourceMemory}
}

func amountOf(list v1.ResourceList, name v1.ResourceName) int64 {
	if name == v1.ResourceCPU {
		return list.Cpu().MilliValue()
	}
	return list.Name(name, resource.DecimalSI).Value()
}

// requested sums the requests of the node's pods.
func (n naive) requested(node *v1.Node, name v1.ResourceName, assume bool) (sum int64) {
	for _, pod := range n.podsOn(node) {
		// A placed pod with pod-level requests is assumed only what it names nowhere.
		named := has(pod.Spec.Overhead, name)
		for _, stage := range stages(pod) {
			for _, list := range stage {
				named = named || has(list, name)
			}
		}
		sum += request(pod, name, assume && (pod.Spec.Resources == nil || !named))
	}
	return sum
}

func has(list v1.ResourceList, name v1.ResourceName) bool {
	_, ok := list[name]
	return ok
}

// request is what a pod holds. With assume, a container that names no CPU or memory
// counts as 100m and 200Mi.
func request(pod *v1.Pod, name v1.ResourceName, assume bool) int64 {
	overhead := amountOf(pod.Spec.Overhead, name)
	if own := pod.Spec.Resources; own != nil && has(own.Requests, name) {
		return amountOf(own.Requests, name) + overhead
	}
	var most int64
	for _, stage := range stages(pod) {
		most = max(most, peak(pod, func(c v1.Container) int64 {
			if assume && !has(stage[c.Name], name) {
				return map[v1.ResourceName]int64{v1.ResourceCPU: 100, v1.ResourceMemory: 200 << 20}[name]
			}
			return amountOf(stage[c.Name], name)
		}))
	}
	return most + overhead
}

// A stage of a resize gives each container's requests, by its name.
type stage map[string]v1.ResourceList

// stages are what the containers ask for, were granted and run with. What they ask
// for does not count once the node has refused it.
func stages(pod *v1.Pod) []stage {
	refused := slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool { return c.Reason == v1.PodReasonInfeasible })
	asked, granted, running := stage{}, stage{}, stage{}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if !refused {
			asked[c.Name], granted[c.Name], running[c.Name] = c.Resources.Requests, c.Resources.Requests, c.Resources.Requests
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		granted[status.Name], running[status.Name] = status.AllocatedResources, status.Resources.Requests
	}
	if refused {
		return []stage{granted, running}
	}
	return []stage{asked, granted, running}
}

// peak starts the containers in order, and returns the most that ever runs at once.
func peak(pod *v1.Pod, need func(v1.Container) int64) (most int64) {
	var running int64
	for i, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		running += need(c)
		most = max(most, running)
		if exits := i < len(pod.Spec.InitContainers) && c.RestartPolicy == nil; exits {
			running -= need(c)
		}
	}
	return most
}
