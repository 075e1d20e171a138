package pdb_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

func TestMalformedObjects(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		survivesMalformedObjects(t, pdbtest.Scenarios().Draw(t, "scenario").Objects)
		survivesMalformedObjects(t, smallCluster(t))
	})
}

func FuzzMalformedObjects(f *testing.F) {
	fixture.Fuzz(f, 1024, func(t *rapid.T) { survivesMalformedObjects(t, smallCluster(t)) })
}

// smallCluster draws a few pods and budgets, which keeps a fuzzer's runs short.
func smallCluster(t *rapid.T) pdb.Objects {
	meta := metav1.ObjectMeta{Namespace: "prod", Name: "new"}
	deployed := meta
	deployed.OwnerReferences = owner("apps/v1", "Deployment", "new", "")
	return pdb.Objects{
		Pods: draw.Named(t, "n0-p", 2, 6, func(t *rapid.T) *v1.Pod {
			pod := newPod("", "", draw.Pick(t, "state", started(1), started(2), priority(1), unready, terminating, phase(v1.PodPending), phase(v1.PodFailed)))
			pod.Labels["app"], pod.Spec.NodeName = draw.Pick(t, "app", "web", "db"), draw.Pick(t, "node", "n0", "n1")
			pod.OwnerReferences = draw.Pick(t, "owner", nil, owner("apps/v1", "ReplicaSet", "new", ""), owner("apps/v1", "StatefulSet", "new", ""),
				owner("v1", "ReplicationController", "new", ""), owner("example.com/v1", "Rollout", "new", ""))
			return pod
		}),
		Budgets: draw.Named(t, "budget", 1, 3, func(t *rapid.T) *policyv1.PodDisruptionBudget {
			budget := newBudget("", "", rapid.Int32Range(0, 3).Draw(t, "allowed"), draw.Pick(t, "state", health(3, 1), health(1, 2), listing("n0-p0"), stale, alwaysAllow))
			budget.Spec.Selector = draw.Selector(t, map[string][]string{"app": {"web", "db"}})
			*draw.Pick(t, "limit", &budget.Spec.MinAvailable, &budget.Spec.MaxUnavailable) = new(draw.Pick(t, "amount", intstr.FromInt32(1), intstr.FromString("50%")))
			return budget
		}),
		Deployments:            []*appsv1.Deployment{{ObjectMeta: meta}},
		ReplicaSets:            []*appsv1.ReplicaSet{{ObjectMeta: deployed}},
		StatefulSets:           []*appsv1.StatefulSet{{ObjectMeta: meta}},
		ReplicationControllers: []*v1.ReplicationController{{ObjectMeta: meta}},
	}
}

// survivesMalformedObjects spoils the objects, and takes them through every
// entry point.
func survivesMalformedObjects(t *rapid.T, objects pdb.Objects) {
	objects = spoil(t, objects)
	half := objects.Pods[:len(objects.Pods)/2]
	snap := pdb.NewSnapshot(objects).Without(pdb.Objects{Pods: half}).WithNode(draw.Pick(t, "node", nil, newNode("n0"), newNode("")), half).With(objects)
	wantEqual(t, "answers after updates", answers(pdb.NewSnapshot(objects), objects), answers(snap, objects))
	wantEqual(t, "answers after removing all", answers(new(pdb.Snapshot), objects), answers(snap.Without(objects), objects))

	now := draw.Pick(t, "now", time.Time{}, time.Unix(130, 0), time.Unix(math.MaxInt64, 0))
	for _, budget := range objects.Budgets {
		status, err := snap.Status(budget, now)
		if err != nil {
			wantEqual(t, "a known error: "+err.Error(), true, errors.Is(err, pdb.ErrInvalidBudget) || errors.Is(err, pdb.ErrMissingObject))
			wantEqual(t, "disruptions allowed after an error", 0, status.DisruptionsAllowed)
			continue
		}
		negative := min(status.DisruptionsAllowed, status.DesiredHealthy, status.ExpectedPods) < 0
		if negative || status.DisruptionsAllowed > status.CurrentHealthy {
			t.Fatalf("status %+v", status)
		}
	}

	start := must(snap.Ledger(pdb.Options{Rules: draw.Pick(t, "rules", pdb.Preemption, pdb.Eviction), Recount: rapid.Bool().Draw(t, "recount")}))
	ledger := start
	for _, pod := range objects.Pods {
		v := ledger.Check(pod)
		wantOneLine(t, v.String())
		if v.Allowed() {
			ledger = ledger.Charge(pod)
		}
	}
	for _, balance := range ledger.Balances() {
		if single, _ := ledger.Balance(balance.Budget); single != balance || balance.Remaining < min(0, balance.Allowance) || balance.Remaining > balance.Allowance {
			t.Fatalf("allowed evictions leave %+v, or %+v", balance, single)
		}
	}

	options := pdb.SearchOptions{BestEffort: rapid.Bool().Draw(t, "best effort"), MaxCalls: new(draw.Pick(t, "bound", 200, 0, 5, math.MinInt))}
	need, even := rapid.IntRange(0, len(objects.Pods)).Draw(t, "need"), rapid.Bool().Draw(t, "even")
	fits := func(victims []*v1.Pod) bool {
		wrongParity := even && len(victims)%2 != 0
		return len(victims) >= need && !wrongParity
	}
	plans := []pdb.Plan{{Outcome: pdb.OutcomeViolating, Violations: math.MaxInt, Victims: objects.Pods}}
	for _, candidates := range []pods{objects.Pods, pdb.Candidates(draw.Pick(t, "preemptor", newPod("incoming", "", priority(100)), nil, new(v1.Pod)), half)} {
		plan := must(start.SelectVictims(t.Context(), "n", candidates, fitsIf(fits), options))
		doesNotFit, miscounts := plan.Found() && !fits(plan.Victims), plan.Violations != start.Violations(plan.Victims)
		breaksBudget, overBound := plan.Violations > 0 && !options.BestEffort, plan.SearchCalls > max(0, *options.MaxCalls)
		if doesNotFit || miscounts || breaksBudget || overBound {
			t.Fatalf("plan %#v", plan)
		}
		plans = append(plans, plan)
	}
	best, found := pdb.BestPlan(plans)
	wantEqual(t, "a best plan", true, found)
	wantOneLine(t, best.String())
}

func wantOneLine(t *rapid.T, text string) {
	if strings.ContainsAny(text, "\n\x1b") {
		t.Fatalf("%q is not safe to print", text)
	}
}

func extreme(t *rapid.T) int32 {
	return draw.Pick[int32](t, "number", math.MaxInt32, math.MinInt32, -1, 0)
}

func oddText(t *rapid.T) string {
	return draw.Pick(t, "text", "", "n0-p0", "budget0", "a/b/c", "\x1b[2J\n", "\xff", "-5%", "%", "99999999999999999999%")
}

func spoil(t *rapid.T, o pdb.Objects) pdb.Objects {
	o.Scales = []*autoscalingv1.Scale{{ObjectMeta: metaOf("new"), Spec: autoscalingv1.ScaleSpec{Replicas: extreme(t)}}}
	o.Pods = spoilList(t, o.Pods, spoilPod)
	o.Budgets = spoilList(t, o.Budgets, spoilBudget)
	o.Deployments, o.ReplicaSets, o.StatefulSets = spoilList(t, o.Deployments, nil), spoilList(t, o.ReplicaSets, nil), spoilList(t, o.StatefulSets, nil)
	o.ReplicationControllers, o.Scales = spoilList(t, o.ReplicationControllers, nil), spoilList(t, o.Scales, nil)
	for set := range object.NonNil(o.ReplicaSets) {
		set.Spec.Replicas = draw.Pick(t, "replicas", nil, new(extreme(t)))
		if draw.OneIn(t, "owns itself", 4) {
			set.OwnerReferences = owner("apps/v1", "ReplicaSet", set.Name, set.UID)
		}
	}
	return o
}

// spoilList adds nil, empty and repeated entries, and spoils some of the rest.
func spoilList[T any, P interface {
	*T
	metav1.Object
	DeepCopy() *T
}](t *rapid.T, list []*T, spoilOne func(*rapid.T, *T)) []*T {
	spoilt := []*T{nil, new(T)}[:rapid.IntRange(0, 2).Draw(t, "blanks")]
	for _, o := range list {
		spoilt = append(spoilt, o)
		if draw.OneIn(t, "spoilt", 3) {
			o = P(o).DeepCopy()
			if draw.OneIn(t, "renamed", 3) {
				P(o).SetName(oddText(t))
			}
			if spoilOne != nil {
				spoilOne(t, o)
			}
			spoilt = append(spoilt, o)
		}
	}
	return spoilt
}

func spoilPod(t *rapid.T, pod *v1.Pod) {
	draw.Pick(t, "fault",
		func() { pod.Spec.Priority = new(extreme(t)) },
		func() { pod.Namespace = oddText(t) },
		func() { pod.UID = "other" },
		func() { pod.Labels = map[string]string{oddText(t): oddText(t), "app": oddText(t)} },
		func() {
			pod.Status.StartTime = draw.Pick(t, "start", nil, &metav1.Time{}, new(metav1.Unix(math.MaxInt64, 0)))
		},
		func() {
			pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady}, {Type: v1.PodReady, Status: v1.ConditionTrue}}
		},
		func() { pod.OwnerReferences = append(owner(oddText(t), oddText(t), "new", ""), pod.OwnerReferences...) },
	)()
}

func spoilBudget(t *rapid.T, budget *policyv1.PodDisruptionBudget) {
	amount := func() *intstr.IntOrString {
		return &intstr.IntOrString{Type: intstr.Type(rapid.IntRange(0, 2).Draw(t, "type")), IntVal: extreme(t), StrVal: oddText(t)}
	}
	draw.Pick(t, "fault",
		func() {
			budget.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
				Key:      draw.Pick(t, "key", "app", oddText(t)),
				Operator: draw.Pick[metav1.LabelSelectorOperator](t, "operator", "In", "NotIn", "Exists", "Gt", ""),
				Values:   draw.Pick(t, "values", nil, []string{"web", "web"}, []string{oddText(t)}),
			}}}
		},
		func() { budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = amount(), nil },
		func() { budget.Spec.MaxUnavailable = amount() },
		func() {
			budget.Spec.UnhealthyPodEvictionPolicy = new(policyv1.UnhealthyPodEvictionPolicyType(oddText(t)))
		},
		func() { budget.Status.DisruptionsAllowed = extreme(t) },
		func() { health(extreme(t), extreme(t))(budget) },
		func() { budget.Generation = draw.Pick[int64](t, "generation", math.MaxInt64, math.MinInt64) },
		func() {
			budget.Status.DisruptedPods = map[string]metav1.Time{oddText(t): metav1.Unix(math.MaxInt64, 0), "n0-p1": {}}
		},
	)()
}
