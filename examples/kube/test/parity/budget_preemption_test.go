package parity

import (
	"context"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/cache"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultbinder"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/queuesort"
	"k8s.io/kubernetes/pkg/scheduler/framework/preemption"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"
	frameworktesting "k8s.io/kubernetes/pkg/scheduler/testing/framework"

	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

const budgetPreemptionScenarios = 2000

func TestBudgetVictimsMatchKubeScheduler(t *testing.T) {
	var nodes, same, violating, needless, choices int
	for seed := range budgetPreemptionScenarios {
		s := budgetComparable(pdbtest.Scenarios().Example(seed))
		plugin, theirs := budgetDryRun(t, s)
		ledger, err := pdb.NewSnapshot(s.Objects).Ledger(pdb.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var plans []pdb.Plan
		alike := true
		for _, node := range s.NodeNames() {
			fits := func(_ context.Context, victims []*v1.Pod) (bool, error) { return s.Fits(node, victims), nil }
			plan, err := ledger.SelectVictims(t.Context(), node, s.Candidates(node), fits, pdb.SearchOptions{BestEffort: true})
			their, found := theirs[node]
			if err != nil || plan.Found() != found {
				t.Fatalf("seed %d, node %s: kube-scheduler has victims: %t; we: %v, %v%#v", seed, node, found, plan, err, s)
			}
			if !found {
				continue
			}
			nodes, plans = nodes+1, append(plans, plan)
			broken, equal := ledger.Violations(their.Pods) > 0, slices.Equal(plan.Victims, their.Pods)
			alike = alike && equal && int64(plan.Violations) == their.NumPDBViolations
			if broken {
				violating++
			}
			switch {
			case broken && plan.Outcome == pdb.OutcomeSafe:
				needless++
			case equal:
				same++
			case !budgetOrderMatters(t, s, ledger, node):
				t.Fatalf("seed %d, node %s: kube-scheduler would %v; we would %v%#v", seed, node, pdb.Plan{Outcome: plan.Outcome, Victims: their.Pods}, plan, s)
			}
		}
		if len(plans) < 2 {
			continue
		}
		// kube-scheduler may count violations that its victims do not commit.
		// Where its plans differ from ours, it is asked to choose among ours.
		if alike {
			choices++
		} else {
			for _, plan := range plans {
				theirs[plan.Node] = &extenderv1.Victims{Pods: plan.Victims, NumPDBViolations: int64(plan.Violations)}
			}
		}
		var candidates []preemption.Candidate
		for node, victims := range theirs {
			candidates = append(candidates, budgetCandidate{node: node, victims: victims})
		}
		best, _ := pdb.BestPlan(plans)
		if want := plugin.Evaluator.SelectCandidate(t.Context(), candidates).Name(); best.Node != want {
			t.Fatalf("seed %d: kube-scheduler chooses %s, we %s%#v", seed, want, best.Node, s)
		}
	}
	t.Logf("%d nodes have victims, the same on %d; kube-scheduler breaks a budget on %d, needlessly on %d; %d choices among its own plans", nodes, same, violating, needless, choices)
	if same < nodes/2 || needless == 0 || choices < budgetPreemptionScenarios/10 {
		t.Error("the scenarios compare too little")
	}
}

// budgetComparable rewrites what kube-scheduler gets wrong or leaves to chance.
// Every pod gets a label, which empty selectors then ask for, and a start time
// of its own.
func budgetComparable(s pdbtest.Scenario) pdbtest.Scenario {
	s.Options = pdb.Options{}
	s.Pod.UID = "incoming"
	for i, pod := range s.Objects.Pods {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, "any", "pod")
		start := int64(10)
		if pod.Status.StartTime != nil {
			start = pod.Status.StartTime.Unix()
		}
		pod.UID, pod.Status.StartTime = types.UID(pod.Name), new(metav1.Unix(100*start+int64(i), 0))
	}
	for _, budget := range s.Objects.Budgets {
		if sel := budget.Spec.Selector; sel != nil && len(sel.MatchLabels)+len(sel.MatchExpressions) == 0 {
			budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"any": "pod"}}
		}
	}
	return s
}

// budgetOrderMatters reports whether kube-scheduler marks other pods as
// violating than it would if it charged every budget of a pod, and not just
// those up to the first that is used up. Asked one budget at a time, it must
// agree with the ledger.
func budgetOrderMatters(t *testing.T, s pdbtest.Scenario, ledger *pdb.Ledger, node string) bool {
	candidates := pdb.Candidates(s.Pod, s.Candidates(node))
	victims := budgetVictims(t, candidates)
	marked := func(budgets ...*policyv1.PodDisruptionBudget) (pods []*v1.Pod) {
		violating, _ := preemption.FilterVictimsWithPDBViolation(victims, budgets)
		for _, v := range violating {
			pods = append(pods, v.Victim.Pods()[0].GetPod())
		}
		return pods
	}
	var refused []*v1.Pod
	for _, pod := range candidates {
		byOne := slices.ContainsFunc(s.Objects.Budgets, func(b *policyv1.PodDisruptionBudget) bool { return slices.Contains(marked(b), pod) })
		if byOne == ledger.Check(pod).Allowed() {
			t.Fatalf("pod %s: some budget marks it: %t; the ledger says %q%#v", pod.Name, byOne, ledger.Check(pod), s)
		}
		ledger = ledger.Charge(pod)
		if byOne {
			refused = append(refused, pod)
		}
	}
	return !slices.Equal(refused, marked(s.Objects.Budgets...))
}

func budgetVictims(t testing.TB, pods []*v1.Pod) []preemption.Victim {
	var victims []preemption.Victim
	for _, pod := range pods {
		info, err := framework.NewPodInfo(pod)
		if err != nil {
			t.Fatal(err)
		}
		victims = append(victims, preemption.NewPodVictim(info, nil, nil))
	}
	return victims
}

// budgetDryRun runs DefaultPreemption over NodeResourcesFit on every node.
func budgetDryRun(t *testing.T, s pdbtest.Scenario) (*defaultpreemption.DefaultPreemption, map[string]*extenderv1.Victims) {
	metrics.Register()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	snapshot := cache.NewSnapshot(slices.DeleteFunc(slices.Clone(s.Objects.Pods), func(pod *v1.Pod) bool {
		return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
	}), s.Nodes)
	newFit := func(ctx context.Context, args runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
		return noderesources.NewFit(ctx, args, h, feature.Features{})
	}
	handle, err := frameworktesting.NewFramework(ctx, []frameworktesting.RegisterPluginFunc{
		frameworktesting.RegisterQueueSortPlugin(queuesort.Name, queuesort.New),
		frameworktesting.RegisterBindPlugin(defaultbinder.Name, defaultbinder.New),
		frameworktesting.RegisterPluginAsExtensions(noderesources.Name, newFit, "PreFilter", "Filter"),
	}, v1.DefaultSchedulerName,
		frameworkruntime.WithSnapshotSharedLister(snapshot), frameworkruntime.WithMutableSnapshotLister(snapshot),
		frameworkruntime.WithInformerFactory(informers.NewSharedInformerFactory(&fake.Clientset{}, 0)),
		frameworkruntime.WithPodNominator(budgetNoNominations{}))
	if err != nil {
		t.Fatal(err)
	}
	plugin, err := defaultpreemption.New(ctx, &config.DefaultPreemptionArgs{MinCandidateNodesAbsolute: 100}, handle, feature.Features{})
	if err != nil {
		t.Fatal(err)
	}
	state := framework.NewCycleState()
	if _, status, _ := handle.RunPreFilterPlugins(ctx, state, s.Pod); !status.IsSuccess() {
		t.Fatal(status)
	}
	nodes, err := snapshot.NodeInfos().List()
	if err != nil {
		t.Fatal(err)
	}
	candidates, _, err := plugin.Evaluator.DryRunPreemption(ctx, state, s.Pod, nodes, s.Objects.Budgets, 0, 100)
	if err != nil {
		t.Fatal(err)
	}
	return plugin, plugin.CandidatesToVictimsMap(candidates)
}

type budgetNoNominations struct{ fwk.PodNominator }

func (budgetNoNominations) NominatedPodsForNode(string) []fwk.PodInfo { return nil }

type budgetCandidate struct {
	preemption.Candidate
	node    string
	victims *extenderv1.Victims
}

func (c budgetCandidate) Name() string                 { return c.node }
func (c budgetCandidate) Victims() *extenderv1.Victims { return c.victims }
