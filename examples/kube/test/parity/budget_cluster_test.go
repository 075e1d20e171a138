package parity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/controlplane"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A budgetCluster is a real API server that takes generated scenarios, each in
// namespaces of its own.
type budgetCluster struct {
	t      *testing.T
	config *rest.Config
	client kubernetes.Interface
}

func startBudgetCluster(t *testing.T) budgetCluster {
	// The generated pods have priorities without classes.
	config := controlplane.Start(t, "--disable-admission-plugins=Priority")
	return budgetCluster{t, config, kubernetes.NewForConfigOrDie(config)}
}

func budgetNamespace(scenario int, namespace string) string {
	return fmt.Sprintf("s%d-%s", scenario, namespace)
}

func budgetCreate[T any](t *testing.T, create func(context.Context, T, metav1.CreateOptions) (T, error), object T) T {
	t.Helper()
	stored, err := create(t.Context(), object, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// install creates the objects, and returns them as the server holds them.
func (c budgetCluster) install(scenario int, objects pdb.Objects) pdb.Objects {
	namespaces, uids := map[string]bool{}, map[types.UID]types.UID{}
	meta := func(generated metav1.ObjectMeta) metav1.ObjectMeta {
		m := metav1.ObjectMeta{
			Namespace: budgetNamespace(scenario, generated.Namespace), Name: generated.Name,
			Labels: generated.Labels, OwnerReferences: slices.Clone(generated.OwnerReferences),
		}
		for i, ref := range m.OwnerReferences {
			if uid, created := uids[ref.UID]; created {
				m.OwnerReferences[i].UID = uid
			}
		}
		if !namespaces[m.Namespace] {
			namespaces[m.Namespace] = true
			budgetCreate(c.t, c.client.CoreV1().Namespaces().Create, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.Namespace}})
		}
		return m
	}
	labels := map[string]string{"template": "unused"}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	template := v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: v1.PodSpec{Containers: []v1.Container{{Name: "main", Image: "app"}}}}

	var stored pdb.Objects
	apps := c.client.AppsV1()
	for _, generated := range objects.Deployments {
		o := generated.DeepCopy()
		o.ObjectMeta, o.Spec.Selector, o.Spec.Template = meta(o.ObjectMeta), selector, template
		o = budgetCreate(c.t, apps.Deployments(o.Namespace).Create, o)
		uids[generated.UID], stored.Deployments = o.UID, append(stored.Deployments, o)
	}
	for _, generated := range objects.ReplicaSets {
		o := generated.DeepCopy()
		o.ObjectMeta, o.Spec.Selector, o.Spec.Template = meta(o.ObjectMeta), selector, template
		o = budgetCreate(c.t, apps.ReplicaSets(o.Namespace).Create, o)
		uids[generated.UID], stored.ReplicaSets = o.UID, append(stored.ReplicaSets, o)
	}
	for _, generated := range objects.StatefulSets {
		o := generated.DeepCopy()
		o.ObjectMeta, o.Spec.Selector, o.Spec.Template = meta(o.ObjectMeta), selector, template
		o = budgetCreate(c.t, apps.StatefulSets(o.Namespace).Create, o)
		uids[generated.UID], stored.StatefulSets = o.UID, append(stored.StatefulSets, o)
	}
	for _, generated := range objects.ReplicationControllers {
		o := generated.DeepCopy()
		o.ObjectMeta, o.Spec.Selector, o.Spec.Template = meta(o.ObjectMeta), labels, &template
		o = budgetCreate(c.t, c.client.CoreV1().ReplicationControllers(o.Namespace).Create, o)
		uids[generated.UID], stored.ReplicationControllers = o.UID, append(stored.ReplicationControllers, o)
	}
	for _, pod := range objects.Pods {
		stored.Pods = append(stored.Pods, c.installPod(meta(pod.ObjectMeta), pod))
	}
	for _, budget := range objects.Budgets {
		stored.Budgets = append(stored.Budgets, c.installBudget(meta(budget.ObjectMeta), budget))
	}
	return stored
}

// installPod plays a kubelet that reports the status, and never finishes a
// deletion.
func (c budgetCluster) installPod(meta metav1.ObjectMeta, generated *v1.Pod) *v1.Pod {
	ctx, pods := c.t.Context(), c.client.CoreV1().Pods(meta.Namespace)
	pod := budgetCreate(c.t, pods.Create, &v1.Pod{ObjectMeta: meta, Spec: generated.Spec})
	pod.Status.Phase, pod.Status.Conditions = generated.Status.Phase, generated.Status.Conditions
	pod, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	if err == nil && generated.DeletionTimestamp != nil {
		err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{})
		if err == nil {
			pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
		}
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return pod
}

// installBudget makes every second disrupted pod long overdue. The others stay
// fresh however slowly the test runs.
func (c budgetCluster) installBudget(meta metav1.ObjectMeta, generated *policyv1.PodDisruptionBudget) *policyv1.PodDisruptionBudget {
	budgets := c.client.PolicyV1().PodDisruptionBudgets(meta.Namespace)
	budget := budgetCreate(c.t, budgets.Create, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: generated.Spec})
	budget.Status = *generated.Status.DeepCopy()
	budget.Status.ObservedGeneration += budget.Generation - generated.Generation
	for i, pod := range slices.Sorted(maps.Keys(budget.Status.DisruptedPods)) {
		budget.Status.DisruptedPods[pod] = metav1.NewTime(time.Now().Add([]time.Duration{time.Hour, -3 * time.Minute}[i%2]))
	}
	budget, err := budgets.UpdateStatus(c.t.Context(), budget, metav1.UpdateOptions{})
	if err != nil {
		c.t.Fatal(err)
	}
	return budget
}
