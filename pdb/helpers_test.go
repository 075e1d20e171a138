package pdb_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/pdb"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 100) }

type (
	budgets = []*policyv1.PodDisruptionBudget
	pods    = []*v1.Pod
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// metaOf reads "name", which is in prod, or "namespace/name".
func metaOf(name string) metav1.ObjectMeta {
	if namespace, name, found := strings.Cut(name, "/"); found {
		return metav1.ObjectMeta{Namespace: namespace, Name: name}
	}
	return metav1.ObjectMeta{Namespace: "prod", Name: name}
}

func newNode(name string) *v1.Node { return &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }

// newPod returns a running, ready pod with labels such as "app=web,tier=back".
func newPod(name, podLabels string, changes ...func(*v1.Pod)) *v1.Pod {
	pod := &v1.Pod{
		ObjectMeta: metaOf(name),
		Status:     v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}},
	}
	pod.Labels = must(labels.ConvertSelectorToLabelsMap(podLabels))
	for _, change := range changes {
		change(pod)
	}
	return pod
}

func unready(pod *v1.Pod)     { pod.Status.Conditions[0].Status = v1.ConditionFalse }
func terminating(pod *v1.Pod) { pod.DeletionTimestamp = new(metav1.Unix(1, 0)) }

func phase(p v1.PodPhase) func(*v1.Pod) { return func(pod *v1.Pod) { pod.Status.Phase = p } }
func priority(p int32) func(*v1.Pod)    { return func(pod *v1.Pod) { pod.Spec.Priority = &p } }

func started(second int64) func(*v1.Pod) {
	return func(pod *v1.Pod) { pod.Status.StartTime = new(metav1.Unix(second, 0)) }
}

func cpus(n int64) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		requests := v1.ResourceList{v1.ResourceCPU: *resource.NewQuantity(n, resource.DecimalSI)}
		pod.Spec.Containers = []v1.Container{{Resources: v1.ResourceRequirements{Requests: requests}}}
	}
}

// newBudget takes a selector as kubectl's -l flag does.
func newBudget(name, selector string, allowed int32, changes ...func(*policyv1.PodDisruptionBudget)) *policyv1.PodDisruptionBudget {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metaOf(name)}
	budget.Spec.Selector, budget.Status.DisruptionsAllowed = must(metav1.ParseToLabelSelector(selector)), allowed
	for _, change := range changes {
		change(budget)
	}
	return budget
}

func listing(pods ...string) func(*policyv1.PodDisruptionBudget) {
	return func(budget *policyv1.PodDisruptionBudget) {
		budget.Status.DisruptedPods = map[string]metav1.Time{}
		for _, pod := range pods {
			budget.Status.DisruptedPods[pod] = metav1.Unix(1000, 0)
		}
	}
}

func health(current, desired int32) func(*policyv1.PodDisruptionBudget) {
	return func(budget *policyv1.PodDisruptionBudget) {
		budget.Status.CurrentHealthy, budget.Status.DesiredHealthy = current, desired
	}
}

func newLedger(t fixture.Fataler, objects pdb.Objects, options pdb.Options) *pdb.Ledger {
	t.Helper()
	ledger, err := pdb.NewSnapshot(objects).Ledger(options)
	if err != nil {
		t.Fatal(err)
	}
	return ledger
}

func fitsIf(fits func(victims []*v1.Pod) bool) pdb.FitsFunc {
	return func(_ context.Context, victims []*v1.Pod) (bool, error) { return fits(victims), nil }
}

// freeing fits once the victims' CPU requests reach n.
func freeing(n int64) pdb.FitsFunc {
	return fitsIf(func(victims []*v1.Pod) bool {
		var freed int64
		for _, pod := range victims {
			freed += pod.Spec.Containers[0].Resources.Requests.Cpu().Value()
		}
		return freed >= n
	})
}

func names(pods []*v1.Pod) string {
	var list []string
	for _, pod := range pods {
		list = append(list, pod.Name)
	}
	return strings.Join(list, " ")
}

func wantEqual[T any](t fixture.Fataler, what string, want, got T) {
	t.Helper()
	if reflect.DeepEqual(want, got) {
		return // far sooner than a diff would
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(what, " (-want +got):\n", diff)
	}
}
