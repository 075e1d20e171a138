package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// evictions are the answer to -evict and -drain.
type evictions struct {
	Evictions []eviction   `json:"evictions"`
	Rules     pdb.Rules    `json:"rules"`
	Drain     string       `json:"drain,omitempty"`
	Skipped   []skippedPod `json:"skipped,omitempty"`
	Budgets   []budgetLine `json:"budgets"`

	inputHasBudgets bool
}

type eviction struct {
	Pod       string   `json:"pod"`
	Allowed   bool     `json:"allowed"`
	Reason    string   `json:"reason"`
	Budgets   []string `json:"budgets"`
	Retryable bool     `json:"retryable"`
	// Note says why an allowed pod may go.
	Note string `json:"note,omitempty"`

	covering []types.NamespacedName
}

type skippedPod struct {
	Pod    string `json:"pod"`
	Reason string `json:"reason"`
}

// answerEvictions answers -evict and -drain.
func answerEvictions(c *cluster, o *options, out *printer) error {
	answer := &evictions{Evictions: []eviction{}, Rules: cmp.Or(pdb.Rules(o.rules), pdb.Eviction), Drain: o.drain}
	var pods []*v1.Pod
	var err error
	if o.drain != "" {
		pods, answer.Skipped, err = podsToDrain(c, o.drain)
	} else {
		pods, err = podsNamed(c, o.evict)
	}
	if err != nil {
		return err
	}
	budgets, err := loadBudgets(c, answer.Rules)
	if err != nil {
		return err
	}
	answer.try(pods, budgets)
	return out.print(answer)
}

// try offers the pods to one ledger, in order.
func (e *evictions) try(pods []*v1.Pod, budgets *clusterBudgets) {
	ledger, gone := budgets.ledger, map[*v1.Pod]bool{}
	var concerned []types.NamespacedName
	for _, pod := range pods {
		v := ledger.Check(pod)
		row := eviction{
			Pod: object.Key(pod).String(), Allowed: v.Allowed(), Reason: v.Reason.String(),
			Budgets: keyStrings(v.Budgets), Retryable: v.Reason.Retryable(), covering: budgets.covering(pod),
		}
		if row.Allowed {
			row.Note = whyAllowed(pod, row, e.Rules, gone[pod])
			ledger, gone[pod] = ledger.Charge(pod), true
		}
		e.Evictions, concerned = append(e.Evictions, row), append(concerned, row.covering...)
	}
	e.Budgets, e.inputHasBudgets = budgets.lines(ledger, concerned), len(budgets.origins) > 0
}

func whyAllowed(pod *v1.Pod, row eviction, rules pdb.Rules, gone bool) string {
	switch {
	case gone:
		return "it has gone already"
	case len(row.Budgets) > 0:
		return "it spends one disruption"
	case len(row.covering) == 0:
		return "no budget covers it"
	case rules == pdb.Preemption:
		return "it is already counted among the disrupted pods"
	case podstate.Terminating(pod):
		return "it is terminating, so no budget is asked"
	case podstate.Finished(pod) || pod.Status.Phase == v1.PodPending:
		return "its phase is " + string(pod.Status.Phase) + ", so no budget is asked"
	default:
		return "it is not ready, and the budget lets such a pod go free"
	}
}

func podsNamed(c *cluster, keys []types.NamespacedName) ([]*v1.Pod, error) {
	pods := make([]*v1.Pod, len(keys))
	for i, key := range keys {
		var err error
		if pods[i], err = c.pod(key); err != nil {
			return nil, err
		}
	}
	return pods, nil
}

// podsToDrain returns the node's pods by name, less those that kubectl drain
// leaves in place. A DaemonSet of another API group, such as OpenKruise's, is an
// ordinary controller to it.
func podsToDrain(c *cluster, node string) (pods []*v1.Pod, skipped []skippedPod, err error) {
	if len(c.pods) == 0 {
		return nil, nil, c.lacks("pods")
	}
	for _, key := range slices.SortedFunc(maps.Keys(c.pods), object.CompareKeys) {
		pod := c.pods[key]
		if pod.Spec.NodeName != node {
			continue
		}
		switch owner := metav1.GetControllerOfNoCopy(pod); {
		case metav1.HasAnnotation(pod.ObjectMeta, v1.MirrorPodAnnotationKey):
			skipped = append(skipped, skippedPod{key.String(), "it is a mirror pod"})
		case owner != nil && owner.APIVersion == "apps/v1" && owner.Kind == "DaemonSet" && !podstate.Finished(pod):
			skipped = append(skipped, skippedPod{key.String(), "a DaemonSet controls it"})
		default:
			pods = append(pods, pod)
		}
	}
	if c.nodes[node] == nil && len(pods)+len(skipped) == 0 {
		return nil, nil, c.lacks("node " + node)
	}
	return pods, skipped, nil
}

func keyStrings(keys []types.NamespacedName) []string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = key.String()
	}
	return texts
}

func (e *evictions) writeTo(page *page) {
	allowed := 0
	for _, row := range e.Evictions {
		if row.Allowed {
			allowed++
		}
	}
	question := "Evictions"
	if e.Drain != "" {
		question = "Drain of " + e.Drain
	}
	page.line("%s: %d/%d pods can go now, under %s rules.", question, allowed, len(e.Evictions), e.Rules)
	if len(e.Evictions)+len(e.Skipped) > 0 {
		page.line("")
		page.row("POD", "VERDICT", "BUDGETS", "WHY")
	}
	for _, row := range e.Evictions {
		row.writeTo(page)
	}
	for _, pod := range e.Skipped {
		page.row(pod.Pod, "skipped", "-", pod.Reason)
	}
	writeBudgetLines(page, e.Budgets)
	if !e.inputHasBudgets {
		page.line("")
		page.line(noBudgets)
	}
}

func (e eviction) writeTo(page *page) {
	budgets := strings.Join(e.Budgets, ", ")
	switch {
	case e.Retryable:
		page.row(e.Pod, "waits", budgets, e.Reason)
	case !e.Allowed:
		page.row(e.Pod, "fails", budgets, e.Reason)
	default:
		page.row(e.Pod, "goes", cmp.Or(budgets, strings.Join(keyStrings(e.covering), ", "), "-"), e.Note)
	}
}
