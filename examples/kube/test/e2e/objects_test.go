package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
)

const namespace = metav1.NamespaceDefault

// cores is that many CPUs, with as many GiB of memory.
func cores(n int) v1.ResourceList {
	return v1.ResourceList{v1.ResourceCPU: resource.MustParse(fmt.Sprint(n)), v1.ResourceMemory: resource.MustParse(fmt.Sprint(n, "Gi"))}
}

func (c *cluster) addNode(name, zone string, cpus int) {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name, v1.LabelTopologyZone: zone}}}
	node.Status.Capacity = cores(cpus)
	node.Status.Capacity[v1.ResourcePods] = resource.MustParse("110")
	must(c.client.CoreV1().Nodes().Create(c.t.Context(), node, metav1.CreateOptions{}))
}

// addBigAndSmallNode adds nodes of those names, in the zones a and b. The stock
// scores put a one-core pod on the big one, by some ten points.
func (c *cluster) addBigAndSmallNode() {
	c.addNode("big", "a", 64)
	c.addNode("small", "b", 8)
}

type podOption func(*v1.Pod)

// addPod creates a pod of one core with the label app. Its deletion is immediate.
func (c *cluster) addPod(name, app string, options ...podOption) {
	pod := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}},
		Spec: v1.PodSpec{
			SchedulerName: c.schedulerName, TerminationGracePeriodSeconds: new(int64(0)),
			Containers: []v1.Container{{Name: "app", Image: "app", Resources: v1.ResourceRequirements{Requests: cores(1)}}},
		},
	}
	for _, option := range options {
		option(pod)
	}
	// Admission learns of a new PriorityClass a moment later.
	patient := wait.Backoff{Steps: 200, Duration: 50 * time.Millisecond}
	c.check(retry.OnError(patient, apierrors.IsForbidden, func() error {
		created, err := c.client.CoreV1().Pods(namespace).Create(c.t.Context(), pod, metav1.CreateOptions{})
		if err == nil {
			pod = created
		}
		return err
	}))
	if pod.Spec.NodeName != "" {
		pod.Status = v1.PodStatus{Phase: v1.PodRunning, QOSClass: pod.Status.QOSClass, StartTime: new(metav1.Now())}
		pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
		must(c.client.CoreV1().Pods(namespace).UpdateStatus(c.t.Context(), pod, metav1.UpdateOptions{}))
	}
}

// runningOn makes the pod one that is already running and ready there.
func runningOn(node string) podOption { return func(pod *v1.Pod) { pod.Spec.NodeName = node } }

func requesting(cpus int) podOption {
	return func(pod *v1.Pod) { pod.Spec.Containers[0].Resources.Requests = cores(cpus) }
}

// withPriority creates a class of that priority for the pod.
func (c *cluster) withPriority(priority int) podOption {
	name := fmt.Sprint("priority-", priority)
	c.apply(fmt.Sprintf("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: %s}, value: %d}", name, priority))
	return func(pod *v1.Pod) { pod.Spec.PriorityClassName = name }
}

// spreadOver adds a constraint with maxSkew 1 on the pod's own app.
func spreadOver(key string, when v1.UnsatisfiableConstraintAction) podOption {
	return func(pod *v1.Pod) {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, v1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: when,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": pod.Labels["app"]}},
		})
	}
}

// claiming creates a claim with the pod's name, and gives it to the pod.
func (c *cluster) claiming(class string, gibibytes int) podOption {
	return func(pod *v1.Pod) {
		c.apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, namespace: %s},
			spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %dGi}}}}`, pod.Name, namespace, class, gibibytes))
		pod.Spec.Volumes = []v1.Volume{{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}}}
	}
}

// setBudget gives an app a budget of the same name, and plays the disruption
// controller once.
func (c *cluster) setBudget(app string, healthy, minAvailable int32) {
	budgets := c.client.PolicyV1().PodDisruptionBudgets(namespace)
	c.apply(fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s, namespace: %[2]s},
		spec: {minAvailable: %[3]d, selector: {matchLabels: {app: %[1]s}}}}`, app, namespace, minAvailable))
	budget := must(budgets.Get(c.t.Context(), app, metav1.GetOptions{}))
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, ExpectedPods: healthy, CurrentHealthy: healthy,
		DesiredHealthy: minAvailable, DisruptionsAllowed: max(0, healthy-minAvailable),
	}
	must(budgets.UpdateStatus(c.t.Context(), budget, metav1.UpdateOptions{}))
}

func (c *cluster) pods() []v1.Pod {
	return must(c.client.CoreV1().Pods(namespace).List(c.t.Context(), metav1.ListOptions{})).Items
}

// podNames returns the pods of an app that still exist, sorted.
func (c *cluster) podNames(app string) []string {
	var names []string
	for _, pod := range c.pods() {
		if pod.Labels["app"] == app {
			names = append(names, pod.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (c *cluster) deletePod(name string) {
	c.check(c.client.CoreV1().Pods(namespace).Delete(c.t.Context(), name, metav1.DeleteOptions{}))
}

func (c *cluster) deleteAllPods() {
	c.check(c.client.CoreV1().Pods(namespace).DeleteCollection(c.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (c *cluster) pod(name string) *v1.Pod {
	return must(c.client.CoreV1().Pods(namespace).Get(c.t.Context(), name, metav1.GetOptions{}))
}

// nodeOf waits until the pod is bound.
func (c *cluster) nodeOf(name string) (node string) {
	c.t.Helper()
	c.eventually("pod "+name+" is bound", func() bool {
		node = c.pod(name).Spec.NodeName
		return node != ""
	})
	return node
}

// refusal returns the scheduler's message if it last found no node for the pod.
func refusal(pod *v1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == v1.PodScheduled && condition.Reason == v1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	return ""
}

// waitForRefusal waits until the pod is refused with this text in the message.
func (c *cluster) waitForRefusal(name, text string) {
	c.t.Helper()
	c.eventually(fmt.Sprintf("pod %s is refused with %q", name, text), func() bool {
		pod := c.pod(name)
		if pod.Spec.NodeName != "" {
			c.t.Fatalf("pod %s is bound to %s, want it refused with %q", name, pod.Spec.NodeName, text)
		}
		return refusal(pod) != "" && strings.Contains(refusal(pod), text)
	})
}

func (c *cluster) wantNode(pod, want string) {
	c.t.Helper()
	if got := c.nodeOf(pod); got != want {
		c.t.Errorf("pod %s is on %s, want %s", pod, got, want)
	}
}
