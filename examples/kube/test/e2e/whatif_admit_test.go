package e2e

import (
	"fmt"
	"slices"

	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	whatif "github.com/schedpolicy/schedpolicy/cluster"
)

var dryRun = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

func (c *cluster) tryPod(pod *v1.Pod) (*v1.Pod, error) {
	return c.client.CoreV1().Pods(pod.Namespace).Create(c.t.Context(), pod, dryRun)
}

// limitItems returns a LimitRange's item for every set of the four fields. The one
// for memory has another set, since each resource is defaulted on its own.
func limitItems() (items []string) {
	names, cpus, gibibytes := []string{"min", "defaultRequest", "default", "max"}, []string{"100m", "200m", "2", "3"}, []string{"1Gi", "2Gi", "3Gi", "4Gi"}
	for set := range 1 << len(names) {
		item := "type: Container"
		for i, name := range names {
			var amounts []string
			if set&(1<<i) != 0 {
				amounts = append(amounts, "cpu: "+cpus[i])
			}
			if (set*3/2)&(1<<i) != 0 {
				amounts = append(amounts, "memory: "+gibibytes[i])
			}
			item += fmt.Sprintf(", %s: {%s}", name, fields(amounts...))
		}
		items = append(items, item)
	}
	return items
}

func TestAdmitGivesTheResourcesThatTheAPIServerDoes(t *testing.T) {
	c := newCluster(t)
	container := func(name, more string) string { return "{" + fields("name: "+name, "image: app", more) + "}" }
	bare := "containers: [" + container("a", "") + "]"
	requests := container("requests", "resources: {requests: {cpu: 500m}}")
	limits := container("limits", "resources: {limits: {cpu: 1}}")
	mixed := "containers: [" + fields(container("a", ""), requests, limits) + "]"
	inits := "initContainers: [" + fields(container("sidecar", "restartPolicy: Always"), container("init", "")) + "]"
	specs := []string{
		bare, mixed, fields(bare, inits), fields(bare, "initContainers: ["+fields(requests, limits)+"]"),
		fields(bare, "resources: {requests: {cpu: 20}}"),
		fields(bare, "resources: {limits: {cpu: 20}}"),
		fields(mixed, inits, "resources: {limits: {cpu: 20, memory: 40Gi}}"),
		fields(mixed, "resources: {requests: {memory: 30Gi}, limits: {cpu: 20}}"),
	}

	for i, item := range limitItems() {
		// A namespace of its own keeps admission from using an earlier range from its cache.
		name := fmt.Sprint("limited-", i)
		limitRange := fmt.Sprintf("{apiVersion: v1, kind: LimitRange, metadata: {name: limits, namespace: %s}, spec: {limits: [{%s}]}}", name, item)
		c.apply(documents("{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}", limitRange))
		// The server fills in a LimitRange too, so Admit meets it in two forms.
		ranges := map[string]whatif.Objects{"as written": c.manifests(limitRange), "as stored": c.listed("/api/v1/limitranges")}
		for _, spec := range specs {
			manifest := c.manifests(fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: %s}, spec: {%s}}", name, spec))
			actual := must(c.tryPod(manifest.Pods[0]))
			for form, objects := range ranges {
				admitted := whatif.NewSnapshot(objects).Admit(manifest).Pods[0]
				what := fmt.Sprintf("{%s} under {%s} %s", spec, item, form)
				wantPredicted(t, what, containerResources(admitted), containerResources(actual))
				// Admit leaves a pod's own requests for decisions to work out, so they are compared by their effect.
				wantPredicted(t, "the needs of "+what, needs(t, admitted), needs(t, actual))
			}
		}
	}
}

func containerResources(pod *v1.Pod) map[string]v1.ResourceRequirements {
	resources := map[string]v1.ResourceRequirements{}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		resources[container.Name] = container.Resources
	}
	return resources
}

// needs is nodefit's account of the pod on an empty node.
func needs(t *testing.T, pod *v1.Pod) string {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "empty"}, Status: v1.NodeStatus{Allocatable: cores(100)}}
	node.Status.Allocatable[v1.ResourcePods] = node.Status.Allocatable[v1.ResourceCPU]
	decision := must(whatif.NewSnapshot(whatif.Objects{Nodes: []*v1.Node{node}}).Decide(t.Context(), pod, whatif.Options{Policies: []string{whatif.PolicyNodeFit}}))
	return decision.Explain([]string{"empty"})[0].Verdicts[0].Details.String()
}

// classDefaults are what a pod gets from its PriorityClass and RuntimeClass.
type classDefaults struct {
	Priority      int32
	NeverPreempts bool
	Overhead      v1.ResourceList
	NodeSelector  map[string]string
	Tolerations   []v1.Toleration
}

func classDefaultsOf(pod *v1.Pod) classDefaults {
	spec := &pod.Spec
	return classDefaults{
		Priority: corev1helpers.PodPriority(pod), NeverPreempts: spec.PreemptionPolicy != nil && *spec.PreemptionPolicy == v1.PreemptNever,
		Overhead: spec.Overhead, NodeSelector: spec.NodeSelector,
		// Every pod gets these two, whose effect NoExecute comes with a NoSchedule taint that they do not tolerate.
		Tolerations: slices.DeleteFunc(slices.Clone(spec.Tolerations), func(t v1.Toleration) bool {
			return t.Key == v1.TaintNodeNotReady || t.Key == v1.TaintNodeUnreachable
		}),
	}
}

func TestAdmitAppliesTheClassesThatTheAPIServerDoes(t *testing.T) {
	c := newCluster(t)
	const (
		priority     = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, %s}"
		runtime      = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, %s}"
		storageClass = `{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disk, metadata: {name: %s, annotations: {%s: "%t"}}}`
	)
	c.apply(documents(
		fmt.Sprintf(priority, "polite", "value: 10, preemptionPolicy: Never"),
		fmt.Sprintf(priority, "usual", "value: 5, globalDefault: true"),
		fmt.Sprintf(runtime, "plain", "handler: plain"),
		fmt.Sprintf(runtime, "kata", `handler: kata, overhead: {podFixed: {cpu: 250m, memory: 120Mi}},
			scheduling: {nodeSelector: {runtime: kata}, tolerations: [{key: kata, operator: Exists}]}`),
		fmt.Sprintf(storageClass, "a-spare", "storageclass.kubernetes.io/is-default-class", false),
		fmt.Sprintf(storageClass, "usual", "storageclass.beta.kubernetes.io/is-default-class", true),
	))
	tryClaim := func(claim *v1.PersistentVolumeClaim) *v1.PersistentVolumeClaim {
		return must(c.client.CoreV1().PersistentVolumeClaims(namespace).Create(t.Context(), claim, dryRun))
	}
	claim := func(metadata, spec string) whatif.Objects {
		return c.manifests(fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {%s}, spec: {%s}}",
			fields("name: data", metadata), fields("accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}", spec)))
	}
	c.eventually("admission knows the last class of each kind", func() bool {
		pod, err := c.tryPod(c.manifests(barePodYAML("p", "runtimeClassName: kata")).Pods[0])
		return err == nil && *pod.Spec.Priority != 0 && tryClaim(claim("", "").PersistentVolumeClaims[0]).Spec.StorageClassName != nil
	})
	snap := c.snapshot().With(c.listed("/apis/node.k8s.io/v1/runtimeclasses"))

	for _, spec := range []string{
		"", "priorityClassName: polite", "priorityClassName: system-node-critical", "priorityClassName: polite, priority: 10",
		"runtimeClassName: plain", "runtimeClassName: kata",
		"runtimeClassName: kata, nodeSelector: {runtime: kata, disk: ssd}, tolerations: [{key: gpu, operator: Exists}]",
		"runtimeClassName: kata, tolerations: [{key: kata, operator: Exists}], overhead: {cpu: 250m, memory: 120Mi}",
	} {
		manifest := c.manifests(barePodYAML("p", spec))
		wantPredicted(t, "a pod with {"+spec+"}", classDefaultsOf(snap.Admit(manifest).Pods[0]), classDefaultsOf(must(c.tryPod(manifest.Pods[0]))))
	}

	snap = snap.With(whatif.Objects{Nodes: c.manifests(nodeYAML("a1", 4, "")).Nodes})
	for _, spec := range []string{"priorityClassName: typo", "runtimeClassName: typo", "runtimeClassName: kata, nodeSelector: {runtime: runc}"} {
		pod := c.manifests(barePodYAML("p", spec)).Pods[0]
		_, err := c.tryPod(pod)
		refusal := must(snap.Decide(t.Context(), pod, whatif.Options{})).Refusal("a1")
		if !apierrors.IsForbidden(err) || refusal == nil || refusal.Policy != "admission" {
			t.Errorf("a pod with {%s}: the server says %v, and we %+v; want both to refuse it", spec, err, refusal)
		}
	}

	for _, manifest := range []whatif.Objects{
		claim("", ""), claim("", "storageClassName: a-spare"), claim("", `storageClassName: ""`), claim("", "volumeName: chosen"),
		claim("annotations: {"+v1.BetaStorageClassAnnotation+": a-spare}", ""),
	} {
		given := manifest.PersistentVolumeClaims[0]
		wantPredicted(t, "the class of "+given.String(), snap.Admit(manifest).PersistentVolumeClaims[0].Spec.StorageClassName, tryClaim(given).Spec.StorageClassName)
	}
}
