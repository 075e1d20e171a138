package parity

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

const budgetClusterScenarios = 60

func TestBudgetEvictionsMatchTheAPIServer(t *testing.T) {
	cluster := startBudgetCluster(t)
	seen := map[pdb.Reason]int{}
	for i := range budgetClusterScenarios + 1 {
		s := budgetBacklogScenario()
		if i < budgetClusterScenarios {
			s = pdbtest.Scenarios().Example(i)
		}
		s.Options = pdb.Options{Rules: pdb.Eviction}
		// The server decides from the budgets and the evicted pod alone.
		stored := cluster.install(i, pdb.Objects{Budgets: s.Objects.Budgets, Pods: slices.DeleteFunc(slices.Clone(s.Objects.Pods), func(pod *v1.Pod) bool {
			return !slices.Contains(s.Evictions, pod)
		})})
		ledger, err := pdb.NewSnapshot(stored).Ledger(s.Options)
		if err != nil {
			t.Fatal(err)
		}
		gone := map[*v1.Pod]bool{}
		for _, generated := range s.Evictions {
			pod := stored.Pods[slices.IndexFunc(stored.Pods, func(p *v1.Pod) bool { return p.Name == generated.Name })]
			verdict, code := ledger.Check(pod), cluster.evict(pod)
			if code == http.StatusNotFound && gone[pod] {
				code = http.StatusCreated // a finished pod is deleted at once
			}
			if code != budgetStatusCode(verdict.Reason) || verdict.Reason.Retryable() != (code == http.StatusTooManyRequests) {
				t.Fatalf("scenario %d, pod %s: the server answers %d, the ledger %q%#v", i, pod.Name, code, verdict, s)
			}
			seen[verdict.Reason]++
			if verdict.Allowed() {
				ledger, gone[pod] = ledger.Charge(pod), true
			}
		}
		for _, balance := range ledger.Balances() {
			if got := cluster.budget(balance.Budget.Namespace, balance.Budget.Name).Status.DisruptionsAllowed; int64(got) != balance.Remaining {
				t.Fatalf("scenario %d: the server leaves %d, the ledger %+v%#v", i, got, balance, s)
			}
		}
	}
	// The server refuses to store a negative allowance, so that reason cannot arise.
	for _, reason := range []pdb.Reason{pdb.ReasonAllowed, pdb.ReasonExhausted, pdb.ReasonSeveralBudgets, pdb.ReasonStaleStatus, pdb.ReasonBacklog} {
		t.Logf("%4d evictions: %q", seen[reason], reason)
		if seen[reason] == 0 {
			t.Errorf("no eviction met the reason %q", reason)
		}
	}
}

func budgetStatusCode(reason pdb.Reason) int {
	return map[pdb.Reason]int{
		pdb.ReasonAllowed:        http.StatusCreated,
		pdb.ReasonExhausted:      http.StatusTooManyRequests,
		pdb.ReasonStaleStatus:    http.StatusTooManyRequests,
		pdb.ReasonBacklog:        http.StatusForbidden,
		pdb.ReasonSeveralBudgets: http.StatusInternalServerError,
	}[reason]
}

// budgetBacklogScenario has room in status.disruptedPods for two new entries,
// and first evicts a pod that already has one.
func budgetBacklogScenario() pdbtest.Scenario {
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "all"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: 10, DisruptedPods: map[string]metav1.Time{}},
	}
	for i := range 1999 {
		budget.Status.DisruptedPods[fmt.Sprint("p", i)] = metav1.Time{}
	}
	var pods []*v1.Pod
	for _, name := range []string{"p0", "a", "b", "c"} {
		pods = append(pods, &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name},
			Spec:       v1.PodSpec{NodeName: "n0", Containers: []v1.Container{{Name: "main", Image: "app"}}},
			Status:     v1.PodStatus{Phase: v1.PodRunning, Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}},
		})
	}
	return pdbtest.Scenario{Objects: pdb.Objects{Budgets: []*policyv1.PodDisruptionBudget{budget}, Pods: pods}, Evictions: pods}
}

// evict returns the server's first answer, where EvictV1 would wait out a 429.
func (c budgetCluster) evict(pod *v1.Pod) (code int) {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	result := c.client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").Body(eviction).MaxRetries(0).Do(c.t.Context()).StatusCode(&code)
	if code == 0 {
		c.t.Fatal(result.Error())
	}
	return code
}

func (c budgetCluster) budget(namespace, name string) *policyv1.PodDisruptionBudget {
	budget, err := c.client.PolicyV1().PodDisruptionBudgets(namespace).Get(c.t.Context(), name, metav1.GetOptions{})
	if err != nil {
		c.t.Fatal(err)
	}
	return budget
}
