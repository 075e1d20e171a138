package parity

import (
	"context"
	"errors"
	"iter"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

// These scenarios have full nodes and odd budgets: overlapping, stale, with empty
// selectors and with disrupted pods.
func TestFallbackIsDefaultPreemptionsChoiceAmongBudgets(t *testing.T) {
	compareFallbacks(t, func(t *rapid.T) clustertest.Scenario {
		s := pdbtest.Scenarios().Draw(t, "scenario")
		s.Pod.Spec.SchedulerName = v1.DefaultSchedulerName
		if rapid.Bool().Draw(t, "only pods under budgets may go") {
			covered := cluster.NewSnapshot(cluster.Objects{Pods: s.Objects.Pods, Budgets: s.Objects.Budgets})
			for _, pod := range s.Objects.Pods {
				evictions, err := covered.Evict(t.Context(), []cluster.Key{{Namespace: pod.Namespace, Name: pod.Name}}, cluster.Options{})
				if err != nil {
					t.Fatal(err)
				}
				if len(evictions.Pods[0].Covering) == 0 {
					pod.Spec.Priority = s.Pod.Spec.Priority
				}
			}
		}
		return clustertest.Scenario{Pod: s.Pod, Objects: cluster.Objects{Nodes: s.Nodes, Pods: s.Objects.Pods, Budgets: s.Objects.Budgets}}
	})
}

// These have every filter of the default profile, and nominated pods.
func TestFallbackIsDefaultPreemptionsChoiceUnderEveryFilter(t *testing.T) {
	compareFallbacks(t, func(t *rapid.T) clustertest.Scenario {
		s := clustertest.Scenarios().Draw(t, "scenario")
		s.Pod.Spec.Priority = new(int32(1_000_000))
		if rapid.Bool().Draw(t, "no node has room for another pod") {
			for _, node := range s.Objects.Nodes {
				held := cluster.NewSnapshot(s.Objects).PodsOn(node.Name)
				node.Status.Allocatable[v1.ResourcePods] = *resource.NewQuantity(int64(len(held)), resource.DecimalSI)
			}
		}
		// Each namespace has one budget for all its pods, which lets few or none go.
		s.Objects.Budgets = nil
		for _, pod := range s.Objects.Pods {
			metav1.SetMetaDataLabel(&pod.ObjectMeta, "budget", "all")
			if !slices.ContainsFunc(s.Objects.Budgets, func(b *policyv1.PodDisruptionBudget) bool { return b.Namespace == pod.Namespace }) {
				s.Objects.Budgets = append(s.Objects.Budgets, &policyv1.PodDisruptionBudget{
					ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "all"},
					Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"budget": "all"}}},
					Status:     policyv1.PodDisruptionBudgetStatus{ExpectedPods: 1, DisruptionsAllowed: pick[int32](t, "allowed", 0, 0, 0, 1)},
				})
			}
		}
		return s
	})
}

func compareFallbacks(t *testing.T, draw func(*rapid.T) clustertest.Scenario) {
	ctx := quietContext(t)
	upstream := newDefaultScheduler(ctx, t)
	plugin, err := defaultpreemption.New(ctx, &config.DefaultPreemptionArgs{MinCandidateNodesAbsolute: 100}, upstream.Profiles[v1.DefaultSchedulerName], feature.Features{})
	if err != nil {
		t.Fatal(err)
	}
	var fallbacks, hopeless, reordered int
	rapid.Check(t, func(t *rapid.T) {
		s := draw(t)
		s.Options = cluster.Options{Policies: upstreamPolicies()}
		breakTies(s.Objects.Pods)
		answer, err := cluster.NewSnapshot(s.Objects).Preempt(ctx, s.Pod, s.Options)
		if err != nil {
			t.Fatal(err)
		}
		if answer.Node != "" || departs(upstream, s) || sharesASinglePodClaim(s.Objects) {
			return
		}
		upstream.load(ctx, t, s.Objects)
		// kube-scheduler meets the budgets in a map's order, which can change its choice.
		var choices []*cluster.Fallback
		for budgets := range permutations(s.Objects.Budgets) {
			choice := upstream.preemptionChoice(ctx, t, plugin, s.Pod, budgets)
			if !reflect.DeepEqual(choice, answer.Fallback) {
				choices = append(choices, choice)
				continue
			}
			switch {
			case choice == nil:
				hopeless++
			case len(choices) > 0:
				reordered++
			default:
				fallbacks++
			}
			return
		}
		t.Fatal("-kube-scheduler +ours:\n", cmp.Diff(choices[0], answer.Fallback), answer.Summary, s.GoString())
	})
	t.Logf("the same choice in %d scenarios, and in %d more with the budgets in another order; neither has one in %d", fallbacks, reordered, hopeless)
	if fallbacks < 100 {
		t.Error("the scenarios compare too little")
	}
}

// sharesASinglePodClaim reports whether two placed pods mount one ReadWriteOncePod claim.
// kube-scheduler then takes the claim to be free once either has gone, and we do not.
func sharesASinglePodClaim(objects cluster.Objects) bool {
	for _, claim := range objects.PersistentVolumeClaims {
		users := 0
		for _, pod := range objects.Pods {
			for _, v := range pod.Spec.Volumes {
				mounts := v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
				if mounts && pod.Namespace == claim.Namespace && pod.Spec.NodeName != "" {
					users++
				}
			}
		}
		if users > 1 && slices.Contains(claim.Spec.AccessModes, v1.ReadWriteOncePod) {
			return true
		}
	}
	return false
}

// breakTies gives each pod a start time of its own. Between pods of one priority and
// start, and between nodes with such victims, kube-scheduler chooses by chance.
func breakTies(pods []*v1.Pod) {
	for i, pod := range pods {
		start := int64(10)
		if pod.Status.StartTime != nil {
			start = pod.Status.StartTime.Unix()
		}
		pod.Status.StartTime = new(metav1.Unix(100*start+int64(i), 0))
	}
}

// permutations yields the given order first.
func permutations[T any](items []T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		if len(items) == 0 {
			yield(nil)
		}
		for i := range items {
			for rest := range permutations(slices.Concat(items[:i], items[i+1:])) {
				if !yield(append([]T{items[i]}, rest...)) {
					return
				}
			}
		}
	}
}

// preemptionChoice takes the plugin through the steps of its PostFilter, up to the
// one that deletes the victims. It returns nil if there are none.
func (s *idleScheduler) preemptionChoice(ctx context.Context, t fataler, plugin *defaultpreemption.DefaultPreemption, pod *v1.Pod, budgets []*policyv1.PodDisruptionBudget) *cluster.Fallback {
	info, err := framework.NewPodInfo(pod)
	if err != nil {
		t.Fatal(err)
	}
	state := framework.NewCycleState()
	_, err = s.SchedulePod(ctx, s.Profiles[pod.Spec.SchedulerName], state, &framework.QueuedPodInfo{PodInfo: info})
	if errors.Is(err, scheduler.ErrNoNodesAvailable) {
		return nil
	}
	noFit, ok := errors.AsType[*framework.FitError](err)
	if !ok {
		t.Fatal("we find no node, and kube-scheduler's error is ", err)
	}
	statuses := noFit.Diagnosis.NodeToStatus
	if eligible, _ := plugin.PodEligibleToPreemptOthers(ctx, pod, statuses.Get(pod.Status.NominatedNodeName)); !eligible {
		return nil
	}
	nodes, err := statuses.NodesForStatusCode(s.snapshot, fwk.Unschedulable)
	if err != nil {
		t.Fatal(err)
	}
	candidates, _, err := plugin.Evaluator.DryRunPreemption(ctx, state, pod, nodes, budgets, 0, 100)
	if err != nil {
		t.Fatal(err)
	}
	best := plugin.Evaluator.SelectCandidate(ctx, candidates)
	if best == nil {
		return nil
	}
	choice := &cluster.Fallback{Node: best.Name()}
	for _, victim := range best.Victims().Pods {
		choice.Victims = append(choice.Victims, cluster.Key{Namespace: victim.Namespace, Name: victim.Name})
	}
	return choice
}
