package fix

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// This file has the edits to what holds a change back: a strategy, a budget or a quota.

// otherStrategies lets a rollout that has stalled take an old pod down first.
func (s *search) otherStrategies() (ideas []idea) {
	workload, _ := s.find(s.workload)
	if w := s.answer.Workloads[s.workload]; w.Ready <= w.Updated {
		return nil
	}
	one, none := intstr.FromInt32(1), intstr.FromInt32(0)
	add := func(edited apiObject, summary string) {
		ideas = append(ideas, idea{{kind: AllowUnavailable, summary: summary + " in its rollingUpdate", edited: edited}})
	}
	switch o := workload.(type) {
	case *appsv1.Deployment:
		if o.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			break
		}
		o = o.DeepCopy()
		update := cmp.Or(o.Spec.Strategy.RollingUpdate, new(appsv1.RollingUpdateDeployment))
		o.Spec.Strategy.RollingUpdate, update.MaxUnavailable = update, &one
		add(o.DeepCopy(), "set maxUnavailable: 1")
		update.MaxSurge = &none
		add(o, "set maxUnavailable: 1 and maxSurge: 0")
	case *appsv1.DaemonSet:
		o = o.DeepCopy()
		o.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: &one, MaxSurge: &none}
		add(o, "set maxUnavailable: 1 and maxSurge: 0")
	}
	return ideas
}

// relaxedBudgets lets the budget that blocks a drain give up its unhealthy pods, or one healthy one.
func (s *search) relaxedBudgets() (ideas []idea) {
	i := slices.IndexFunc(s.answer.Moves, func(m cluster.Move) bool { return m.Workload == s.workload && m.Wave == 0 && len(m.Budgets) == 1 })
	if i < 0 {
		return nil
	}
	key := s.answer.Moves[i].Budgets[0]
	found, _ := s.find(cluster.Workload{Kind: "PodDisruptionBudget", Namespace: key.Namespace, Name: key.Name})
	budget, ok := found.(*policyv1.PodDisruptionBudget)
	if !ok {
		return nil
	}
	status := s.answer.Budgets[slices.IndexFunc(s.answer.Budgets, func(b cluster.Budget) bool { return b.Budget == key })]
	add := func(setting string, change func(*policyv1.PodDisruptionBudgetSpec)) {
		edited := budget.DeepCopy()
		change(&edited.Spec)
		summary := fmt.Sprintf("set %s in the budget %s", setting, key)
		if status.CurrentHealthy == 1 && edited.Spec.UnhealthyPodEvictionPolicy == nil {
			summary += "; its only healthy pod is then down until it is replaced"
		}
		ideas = append(ideas, idea{{kind: RelaxBudget, summary: summary, edited: edited}})
	}
	add("unhealthyPodEvictionPolicy: AlwaysAllow", func(spec *policyv1.PodDisruptionBudgetSpec) {
		spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	})
	if old := budget.Spec.MinAvailable; old != nil && old.Type == intstr.Int {
		least := intstr.FromInt32(max(0, status.CurrentHealthy-1))
		add("minAvailable: "+least.String(), func(spec *policyv1.PodDisruptionBudgetSpec) { spec.MinAvailable = &least })
		return ideas
	}
	// A percentage counts as 0 here, so a few more numbers are tried. A percentage in minAvailable is
	// replaced by maxUnavailable, which still protects the workload when it grows.
	first := cmp.Or(budget.Spec.MaxUnavailable, new(intstr.IntOrString)).IntVal + max(0, status.DesiredHealthy-status.CurrentHealthy) + 1
	for more := range int32(3) {
		most := intstr.FromInt32(first + more)
		add("maxUnavailable: "+most.String(), func(spec *policyv1.PodDisruptionBudgetSpec) { spec.MinAvailable, spec.MaxUnavailable = nil, &most })
	}
	return ideas
}

// overQuota matches the API server's refusal, which alone says which quota lacks how much.
var overQuota = regexp.MustCompile(`exceeded quota: (\S+), requested: (\S+), used: (\S+), limited`)

// quotaNeeded returns the quota that refuses the workload, and the amounts that would admit its next pod.
func (s *search) quotaNeeded(result *cluster.Result) (name string, needed v1.ResourceList) {
	for _, f := range result.Findings {
		match := overQuota.FindStringSubmatch(f.Message)
		if f.Code != verdict.QuotaExceeded || match == nil || subjectOf(s.Snapshot, f) != s.workload {
			continue
		}
		needed = v1.ResourceList{}
		for pair := range strings.SplitSeq(match[2]+","+match[3], ",") {
			name, amount, _ := strings.Cut(pair, "=")
			sum, _ := resource.ParseQuantity(amount)
			sum.Add(needed[v1.ResourceName(name)])
			needed[v1.ResourceName(name)] = sum
		}
		return match[1], needed
	}
	return "", nil
}

// raiseQuota starts from what the change uses with no limit, and adds what a rollout needs on its way.
func (s *search) raiseQuota(ctx context.Context) error {
	const mostRaises = 6
	name, needed := s.quotaNeeded(s.answer)
	key := cluster.Workload{Kind: "ResourceQuota", Namespace: s.workload.Namespace, Name: name}
	found, _ := s.find(key)
	quota, ok := found.(*v1.ResourceQuota)
	if !ok {
		return nil
	}
	unlimited := quota.DeepCopy()
	for name := range unlimited.Spec.Hard {
		unlimited.Spec.Hard[name] = resource.MustParse("1Pi")
	}
	t, err := s.try(ctx, idea{{edited: unlimited}})
	if t == nil || err != nil {
		return err
	}
	raised := quota.DeepCopy()
	if final, ok := findIn(new(t.result.Snapshot.Objects()), key).(*v1.ResourceQuota); ok {
		raise(raised, final.Status.Used)
	}
	for range mostRaises {
		raise(raised, needed)
		if t, err = s.try(ctx, idea{{kind: RaiseQuota, summary: describeRaise(quota, raised), edited: raised.DeepCopy()}}); t == nil || err != nil {
			return err
		}
		if s.helps(t.result) {
			s.keep(&t.fix)
			return nil
		}
		if name, needed = s.quotaNeeded(t.result); name != quota.Name {
			return nil
		}
	}
	return nil
}

func raise(quota *v1.ResourceQuota, amounts v1.ResourceList) {
	for name, hard := range quota.Spec.Hard {
		if amount, listed := amounts[name]; listed && amount.Cmp(hard) > 0 {
			quota.Spec.Hard[name] = amount
		}
	}
}

func describeRaise(before, after *v1.ResourceQuota) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(after.Spec.Hard)) {
		if from, to := before.Spec.Hard[name], after.Spec.Hard[name]; to.Cmp(from) > 0 {
			parts = append(parts, fmt.Sprintf("%s from %s to %s", name, &from, &to))
		}
	}
	return fmt.Sprintf("raise %s in the quota %s", strings.Join(parts, " and "), keyOf(before))
}
