package pdbtest

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/pdb"
)

const (
	maxPodsPerNode    = 12
	preemptorPriority = 100
	mebibyte          = 1 << 20
)

// The label sets are tiny so that selectors collide.
func podLabels() map[string][]string {
	return map[string][]string{"app": {"web", "web", "db"}, "tier": {"front", "back"}}
}

// Scenarios generates scenarios of up to 3 nearly full nodes, with up to 12
// pods on each and up to 4 budgets, under either rules, with and without a
// recount. Budgets overlap, list disrupted pods, and have statuses that lag.
// Some pods are unlabelled, unready, pending, finished, terminating or in
// another namespace; some have lost their controller. Each pod, budget and
// controller has a UID of its own.
func Scenarios() *rapid.Generator[Scenario] {
	return rapid.Custom(func(t *rapid.T) Scenario {
		s := Scenario{Options: pdb.Options{Rules: draw.Pick(t, "rules", pdb.Preemption, pdb.Eviction), Recount: draw.OneIn(t, "recount", 4)}}
		for i := range rapid.IntRange(1, 3).Draw(t, "nodes") {
			node, pods := drawNode(t, "n"+strconv.Itoa(i))
			s.Nodes, s.Objects.Pods = append(s.Nodes, node), append(s.Objects.Pods, pods...)
		}
		s.Objects.Budgets = draw.Named(t, "budget", draw.Pick(t, "at least", 0, 1, 1, 2), 4, func(t *rapid.T) *policyv1.PodDisruptionBudget {
			return drawBudget(t, s.Objects.Pods)
		})
		for _, budget := range s.Objects.Budgets {
			budget.UID = uidOf("PodDisruptionBudget", budget.Namespace, budget.Name)
		}
		drawControllers(t, &s.Objects)
		s.Evictions = rapid.SliceOfN(rapid.SampledFrom(s.Objects.Pods), draw.Pick(t, "at least", 1, 6), 16).Draw(t, "evictions")
		s.Pod = &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "incoming", UID: uidOf("Pod", "prod", "incoming")},
			Spec: v1.PodSpec{
				Priority:   new(int32(preemptorPriority)),
				Containers: containers(draw.Pick[int64](t, "cpu", 2, 3, 4, 6, 8, 12), draw.Pick[int64](t, "memory", 0, 2, 4, 8)),
			},
		}
		return s
	})
}

func resources(cpu, mebibytes int64) v1.ResourceList {
	return v1.ResourceList{
		v1.ResourceCPU:    *resource.NewQuantity(cpu, resource.DecimalSI),
		v1.ResourceMemory: *resource.NewQuantity(mebibytes*mebibyte, resource.BinarySI),
	}
}

func containers(cpu, mebibytes int64) []v1.Container {
	return []v1.Container{{Name: "main", Image: "app", Resources: v1.ResourceRequirements{Requests: resources(cpu, mebibytes)}}}
}

func drawNode(t *rapid.T, name string) (*v1.Node, []*v1.Pod) {
	pods := draw.Named(t, name+"-p", draw.Pick(t, "at least", 1, 5, 9, maxPodsPerNode), maxPodsPerNode, drawPod)
	for _, pod := range pods {
		pod.UID, pod.Spec.NodeName = uidOf("Pod", pod.Namespace, pod.Name), name
	}
	running := Scenario{Objects: pdb.Objects{Pods: pods}}.podsOn(name)
	allocatable := resources(
		requested(v1.ResourceCPU, running...)/1000+draw.Pick[int64](t, "spare cpu", 0, 1),
		requested(v1.ResourceMemory, running...)/1000/mebibyte+draw.Pick[int64](t, "spare memory", 0, 2))
	allocatable[v1.ResourcePods] = resource.MustParse("110")
	return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1.NodeStatus{Allocatable: allocatable}}, pods
}

func drawNamespace(t *rapid.T) string {
	if draw.OneIn(t, "other namespace", 8) {
		return "dev"
	}
	return "prod"
}

func drawPod(t *rapid.T) *v1.Pod {
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: drawNamespace(t), Labels: draw.Labels(t, podLabels(), 10)},
		Spec: v1.PodSpec{
			Priority:   draw.Pick(t, "priority", nil, new(int32(1)), new(int32(2)), new(int32(-1))),
			Containers: containers(draw.Pick[int64](t, "cpu", 1, 2, 4, 1, 3, 6), draw.Pick[int64](t, "memory", 1, 2, 4)),
		},
		Status: v1.PodStatus{
			Phase:      v1.PodRunning,
			StartTime:  new(metav1.Unix(rapid.Int64Range(1, 9).Draw(t, "start"), 0)),
			Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}},
		},
	}
	if draw.OneIn(t, "unlabelled", 8) {
		pod.Labels = nil
	}
	if draw.OneIn(t, "unusual", 4) {
		draw.Pick(t, "how", unusualStates()...)(pod)
	}
	if draw.OneIn(t, "owned", 2) {
		pod.OwnerReferences = drawOwner(t, pod.Namespace)
	}
	return pod
}

func unusualStates() []func(*v1.Pod) {
	return []func(*v1.Pod){
		func(pod *v1.Pod) { pod.Status.Conditions[0].Status = v1.ConditionFalse },
		func(pod *v1.Pod) { pod.Status.Conditions = nil },
		func(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Unix(10, 0)) },
		func(pod *v1.Pod) { pod.Status = v1.PodStatus{Phase: v1.PodPending} },
		func(pod *v1.Pod) { pod.Status = v1.PodStatus{Phase: v1.PodSucceeded} },
		func(pod *v1.Pod) { pod.Status = v1.PodStatus{Phase: v1.PodFailed} },
		func(pod *v1.Pod) { pod.Spec.Priority = new(int32(preemptorPriority)) },
	}
}

func drawBudget(t *rapid.T, pods []*v1.Pod) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: drawNamespace(t), Generation: 1},
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   draw.Selector(t, podLabels()),
			UnhealthyPodEvictionPolicy: draw.Pick(t, "unhealthy", nil, new(policyv1.IfHealthyBudget), new(policyv1.AlwaysAllow)),
		},
		Status: policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: 1,
			DisruptionsAllowed: draw.Pick[int32](t, "allowed", 1, 0, 2, 1, 3, 5),
			DesiredHealthy:     rapid.Int32Range(0, 4).Draw(t, "desired"),
			CurrentHealthy:     rapid.Int32Range(0, 6).Draw(t, "healthy"),
			ExpectedPods:       6,
		},
	}
	amount := new(intstr.Parse(draw.Pick(t, "amount", "1", "50%", "0", "3", "33%", "100%", "0%", "20")))
	switch {
	case draw.OneIn(t, "neither amount", 16):
	case rapid.Bool().Draw(t, "maxUnavailable"):
		budget.Spec.MaxUnavailable = amount
	default:
		budget.Spec.MinAvailable = amount
	}
	if draw.OneIn(t, "stale", 16) {
		budget.Generation++
	}
	if draw.OneIn(t, "disrupted pods", 4) {
		budget.Status.DisruptedPods = map[string]metav1.Time{}
		for _, pod := range rapid.SliceOfN(rapid.SampledFrom(pods), 1, 3).Draw(t, "disrupted") {
			budget.Status.DisruptedPods[pod.Name] = metav1.Unix(10, 0)
		}
	}
	return budget
}

func uidOf(kind, namespace, name string) types.UID {
	return types.UID(kind + "-" + namespace + "-" + name)
}

func ownedBy(apiVersion, kind, namespace, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: uidOf(kind, namespace, name), Controller: new(true)}}
}

func drawOwner(t *rapid.T, namespace string) []metav1.OwnerReference {
	owner := draw.Pick(t, "owner", [3]string{"apps/v1", "ReplicaSet", "old"}, [3]string{"apps/v1", "ReplicaSet", "new"},
		[3]string{"apps/v1", "StatefulSet", "new"}, [3]string{"v1", "ReplicationController", "new"})
	refs := ownedBy(owner[0], owner[1], namespace, owner[2])
	if draw.OneIn(t, "odd owner", 32) {
		switch draw.Pick(t, "how", "no scale", "replaced", "not the controller") {
		case "no scale":
			refs = ownedBy("batch/v1", "Job", namespace, "new")
		case "replaced":
			refs[0].UID += "-before"
		default:
			refs[0].Controller = nil
		}
	}
	return refs
}

// drawControllers adds most of the controllers that the pods name, and at times
// one Deployment over a namespace's ReplicaSets.
func drawControllers(t *rapid.T, objects *pdb.Objects) {
	drawn := map[types.UID]bool{}
	var add func(namespace string, refs []metav1.OwnerReference)
	add = func(namespace string, refs []metav1.OwnerReference) {
		if len(refs) == 0 {
			return
		}
		kind := refs[0].Kind
		meta := metav1.ObjectMeta{Namespace: namespace, Name: refs[0].Name, UID: uidOf(kind, namespace, refs[0].Name)}
		if drawn[meta.UID] {
			return
		}
		drawn[meta.UID] = true
		if draw.OneIn(t, "missing "+kind, 16) {
			return
		}
		replicas := new(rapid.Int32Range(0, 7).Draw(t, "replicas"))
		switch kind {
		case "ReplicaSet":
			if draw.OneIn(t, "deployed", 2) {
				meta.OwnerReferences = ownedBy("apps/v1", "Deployment", namespace, "new")
				add(namespace, meta.OwnerReferences)
			}
			objects.ReplicaSets = append(objects.ReplicaSets, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: replicas}})
		case "Deployment":
			objects.Deployments = append(objects.Deployments, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: replicas}})
		case "StatefulSet":
			objects.StatefulSets = append(objects.StatefulSets, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{Replicas: replicas}})
		case "ReplicationController":
			objects.ReplicationControllers = append(objects.ReplicationControllers, &v1.ReplicationController{ObjectMeta: meta, Spec: v1.ReplicationControllerSpec{Replicas: replicas}})
		}
	}
	for _, pod := range objects.Pods {
		add(pod.Namespace, pod.OwnerReferences)
	}
}
