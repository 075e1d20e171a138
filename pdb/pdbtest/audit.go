package pdbtest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// An audit is the rules without an index, short enough to check by eye. It
// leaves out the Eviction API's limit on status.disruptedPods.
type audit struct {
	pdb.Options
	accounts []account
}

type account struct {
	*policyv1.PodDisruptionBudget
	selector           labels.Selector
	allowance, healthy int
}

func newAudit(s Scenario) audit {
	a := audit{Options: s.Options}
	for _, budget := range s.Objects.Budgets {
		sel, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil {
			continue
		}
		acc := account{budget, sel, int(budget.Status.DisruptionsAllowed), int(budget.Status.CurrentHealthy)}
		if a.Recount {
			healthy := 0
			for _, pod := range s.Objects.Pods {
				if acc.selects(pod) && ready(pod) && !podstate.Terminating(pod) && !acc.lists(pod) {
					healthy++
				}
			}
			acc.allowance, acc.healthy = min(acc.allowance, healthy-int(budget.Status.DesiredHealthy)), min(acc.healthy, healthy)
		}
		a.accounts = append(a.accounts, acc)
	}
	return a
}

func (acc account) selects(pod *v1.Pod) bool {
	return acc.Namespace == pod.Namespace && acc.selector.Matches(labels.Set(pod.Labels))
}

func (acc account) lists(pod *v1.Pod) bool {
	_, listed := acc.Status.DisruptedPods[pod.Name]
	return listed
}

func (acc account) releasesUnready() bool {
	policy, desired := acc.Spec.UnhealthyPodEvictionPolicy, int(acc.Status.DesiredHealthy)
	if policy != nil && *policy == policyv1.AlwaysAllow {
		return true
	}
	return desired > 0 && acc.healthy >= desired
}

func ready(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodReady && c.Status == v1.ConditionTrue
	})
}

// accountsOf returns the accounts that the pod spends from.
func (a audit) accountsOf(pod *v1.Pod) []account {
	eviction := a.Rules == pdb.Eviction
	notRunning := podstate.Terminating(pod) || podstate.Finished(pod) || pod.Status.Phase == v1.PodPending
	if eviction && notRunning {
		return nil
	}
	if a.Recount && podstate.Terminating(pod) {
		return nil
	}
	var accounts []account
	for _, acc := range a.accounts {
		alreadyCounted := !eviction && acc.lists(pod)
		if acc.selects(pod) && !alreadyCounted {
			accounts = append(accounts, acc)
		}
	}
	if eviction && len(accounts) == 1 && !ready(pod) && accounts[0].releasesUnready() {
		return nil
	}
	return accounts
}

// check returns nil if all the pods may go, and otherwise says why not.
func (a audit) check(pods []*v1.Pod) error {
	spent := map[*policyv1.PodDisruptionBudget]int{}
	for i, pod := range pods {
		if hasPod(pods[:i], pod) {
			continue
		}
		accounts := a.accountsOf(pod)
		for _, acc := range accounts {
			spent[acc.PodDisruptionBudget]++
			switch {
			case a.Rules == pdb.Eviction && len(accounts) > 1:
				return fmt.Errorf("pod %s has more than one budget", object.Key(pod))
			case a.Rules == pdb.Eviction && acc.Status.ObservedGeneration < acc.Generation:
				return fmt.Errorf("budget %s of pod %s has a stale status", object.Key(acc), object.Key(pod))
			case spent[acc.PodDisruptionBudget] > acc.allowance:
				return fmt.Errorf("pod %s overspends budget %s, which allows %d", object.Key(pod), object.Key(acc), max(0, acc.allowance))
			}
		}
	}
	return nil
}
