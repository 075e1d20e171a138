package pdb_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/pdb"
)

func minAvailable(amount string) func(*policyv1.PodDisruptionBudget) {
	return func(budget *policyv1.PodDisruptionBudget) { budget.Spec.MinAvailable = new(intstr.Parse(amount)) }
}

func maxUnavailable(amount string) func(*policyv1.PodDisruptionBudget) {
	return func(budget *policyv1.PodDisruptionBudget) { budget.Spec.MaxUnavailable = new(intstr.Parse(amount)) }
}

func owner(apiVersion, kind, name string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: uid, Controller: new(true)}}
}

func ownedPods(owners ...[]metav1.OwnerReference) (owned pods) {
	for i, refs := range owners {
		owned = append(owned, newPod(fmt.Sprint("p", i), "", func(pod *v1.Pod) { pod.OwnerReferences = refs }))
	}
	return owned
}

// numbers are expected, desired, healthy and allowed.
func numbers(s policyv1.PodDisruptionBudgetStatus) [4]int32 {
	return [4]int32{s.ExpectedPods, s.DesiredHealthy, s.CurrentHealthy, s.DisruptionsAllowed}
}

func TestStatusAmounts(t *testing.T) {
	set := owner("apps/v1", "StatefulSet", "set", "")
	snap := pdb.NewSnapshot(pdb.Objects{
		StatefulSets: []*appsv1.StatefulSet{{ObjectMeta: metaOf("set"), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(7))}}},
		Pods:         append(ownedPods(set, set, set, set, set, set, set), newPod("done", "", phase(v1.PodFailed), unready), newPod("dev/other", "")),
	})
	for name, c := range map[string]struct {
		amount func(*policyv1.PodDisruptionBudget)
		want   [4]int32
	}{
		"min 2":    {minAvailable("2"), [4]int32{8, 2, 7, 5}},
		"min 9":    {minAvailable("9"), [4]int32{8, 9, 7, 0}},
		"min 50%":  {minAvailable("50%"), [4]int32{7, 4, 7, 3}},
		"min 100%": {minAvailable("100%"), [4]int32{7, 7, 7, 0}},
		"max 1":    {maxUnavailable("1"), [4]int32{7, 6, 7, 1}},
		"max 9":    {maxUnavailable("9"), [4]int32{7, 0, 7, 7}},
		"max 50%":  {maxUnavailable("50%"), [4]int32{7, 3, 7, 4}},
		"max 0%":   {maxUnavailable("0%"), [4]int32{7, 7, 7, 0}},
		"neither":  {func(*policyv1.PodDisruptionBudget) {}, [4]int32{0, 0, 7, 0}},
	} {
		wantEqual(t, name, c.want, numbers(must(snap.Status(newBudget("all", "", 0, c.amount), time.Time{}))))
	}
}

func TestStatusScale(t *testing.T) {
	meta := func(name string, uid types.UID, owners []metav1.OwnerReference) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "prod", Name: name, UID: uid, OwnerReferences: owners}
	}
	replicaSet := func(name string, replicas int32, owners []metav1.OwnerReference) *appsv1.ReplicaSet {
		return &appsv1.ReplicaSet{ObjectMeta: meta(name, "", owners), Spec: appsv1.ReplicaSetSpec{Replicas: &replicas}}
	}
	deployment := owner("apps/v1", "Deployment", "web", "d")
	controllers := pdb.NewSnapshot(pdb.Objects{
		Deployments: []*appsv1.Deployment{{ObjectMeta: meta("web", "d", nil), Spec: appsv1.DeploymentSpec{Replicas: new(int32(10))}}},
		ReplicaSets: []*appsv1.ReplicaSet{
			replicaSet("old", 8, deployment), replicaSet("new", 5, deployment), replicaSet("bare", 3, nil),
			replicaSet("orphan", 4, owner("apps/v1", "Deployment", "gone", "")), replicaSet("huge", math.MaxInt32, nil),
		},
		ReplicationControllers: []*v1.ReplicationController{{ObjectMeta: meta("web", "", nil)}},
		Scales: []*autoscalingv1.Scale{
			{ObjectMeta: meta("web", "r", nil), Spec: autoscalingv1.ScaleSpec{Replicas: 20}},
			{ObjectMeta: meta("web", "c", nil), Spec: autoscalingv1.ScaleSpec{Replicas: 40}},
		},
	})
	rs := func(name string) []metav1.OwnerReference { return owner("apps/v1", "ReplicaSet", name, "") }
	const missing = -1
	for name, c := range map[string]struct {
		pods pods
		want int32
	}{
		"a rollout counts its Deployment once": {ownedPods(rs("old"), rs("new"), rs("new")), 10},
		"controllers add up":                   {ownedPods(rs("old"), rs("bare"), nil), 13},
		"a ReplicaSet without its Deployment":  {ownedPods(rs("orphan")), 4},
		"replicas default to one":              {ownedPods(owner("v1", "ReplicationController", "web", "")), 1},
		"custom controllers of one name":       {ownedPods(owner("a.example/v1", "Rollout", "web", "r"), owner("b.example/v1", "CloneSet", "web", "c")), 60},
		"the sum saturates":                    {ownedPods(rs("huge"), rs("bare")), math.MaxInt32},
		"no controller":                        {ownedPods(nil), 0},
		"a missing controller":                 {ownedPods(rs("gone")), missing},
		"another UID":                          {ownedPods(owner("apps/v1", "Deployment", "web", "earlier")), missing},
		"a controller without a UID":           {ownedPods(owner("apps/v1", "ReplicaSet", "bare", "live")), 3},
		"a reference without a UID":            {ownedPods(owner("apps/v1", "Deployment", "web", "")), 10},
		"the same name in another group":       {ownedPods(owner("a.example/v1", "ReplicaSet", "bare", "")), missing},
		"a Job":                                {ownedPods(owner("batch/v1", "Job", "web", "j")), missing},
	} {
		budget := newBudget("all", "", 0, maxUnavailable("1"))
		budget.Status.ExpectedPods = missing
		status, err := controllers.With(pdb.Objects{Pods: c.pods}).Status(budget, time.Time{})
		if status.ExpectedPods != c.want || errors.Is(err, pdb.ErrMissingObject) != (c.want == missing) {
			t.Errorf("%s: got %d, %v, want %d", name, status.ExpectedPods, err, c.want)
		}
	}
}

func TestStatusAgesDisruptedPods(t *testing.T) {
	snap := pdb.NewSnapshot(pdb.Objects{Pods: pods{newPod("a", ""), newPod("b", ""), newPod("leaving", "", terminating)}})
	budget := newBudget("all", "", 0, minAvailable("1"), listing("a", "leaving", "gone"))
	evicted := budget.Status.DisruptedPods["a"].Time
	for _, c := range []struct {
		now             time.Time
		healthy, listed int
	}{
		{time.Time{}, 1, 1},
		{evicted.Add(119 * time.Second), 1, 1},
		{evicted.Add(120 * time.Second), 2, 1},
		{evicted.Add(121 * time.Second), 2, 0},
	} {
		status := must(snap.Status(budget, c.now))
		wantEqual(t, c.now.String(), [2]int{c.healthy, c.listed}, [2]int{int(status.CurrentHealthy), len(status.DisruptedPods)})
	}
}

func TestStatusOfAnInvalidBudgetAllowsNothing(t *testing.T) {
	if _, err := new(pdb.Snapshot).Status(nil, time.Time{}); !errors.Is(err, pdb.ErrInvalidBudget) {
		t.Errorf("a nil budget gives %v", err)
	}
	for name, fault := range map[string]func(*policyv1.PodDisruptionBudget){
		"negative":     minAvailable("-1"),
		"over 100%":    maxUnavailable("101%"),
		"vast":         maxUnavailable("9223372036854775807%"),
		"not a number": minAvailable("half"),
		"both":         func(b *policyv1.PodDisruptionBudget) { minAvailable("1")(b); maxUnavailable("1")(b) },
		"selector":     func(b *policyv1.PodDisruptionBudget) { b.Spec.Selector.MatchLabels = map[string]string{"a b": ""} },
	} {
		status, err := new(pdb.Snapshot).Status(newBudget("all", "", 3, health(5, 2), stale, fault), time.Time{})
		wantEqual(t, name, true, errors.Is(err, pdb.ErrInvalidBudget))
		wantEqual(t, name, [4]int32{0, 2, 5, 0}, numbers(status))
		wantEqual(t, name, policyv1.SyncFailedReason, status.Conditions[0].Reason)
		wantEqual(t, name, 0, status.ObservedGeneration)
	}
}

func TestStatusConditionMovesOnlyWhenItFlips(t *testing.T) {
	budget, snap := newBudget("all", "", 0, minAvailable("1")), new(pdb.Snapshot)
	for i, want := range []struct {
		reason string
		since  int64
	}{{policyv1.InsufficientPodsReason, 0}, {policyv1.SufficientPodsReason, 1}, {policyv1.SufficientPodsReason, 1}} {
		snap = snap.With(pdb.Objects{Pods: pods{newPod(fmt.Sprint("p", i), "")}})
		budget.Status = must(snap.Status(budget, time.Unix(int64(i), 0)))
		wantEqual(t, "conditions", 1, len(budget.Status.Conditions))
		wantEqual(t, "reason", want.reason, budget.Status.Conditions[0].Reason)
		wantEqual(t, "since", want.since, budget.Status.Conditions[0].LastTransitionTime.Unix())
	}
}
