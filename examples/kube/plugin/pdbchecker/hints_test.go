package pdbchecker

import (
	"math/rand/v2"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/feature"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	pluginfeature "k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// nominator is a handle that knows only the pods nominated to one node.
type nominator struct {
	fwk.Handle
	nominees []fwk.PodInfo
}

func (n *nominator) NominatedPodsForNode(string) []fwk.PodInfo { return n.nominees }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newTrial also returns the node as the filters see it.
func newTrial(s clustertest.Scenario, node *v1.Node) (t *trial, filtered fwk.NodeInfo) {
	handle := new(nominator)
	t = &trial{handle: handle, preemptor: s.Pod, node: framework.NewNodeInfo(), infos: map[*v1.Pod]fwk.PodInfo{}}
	t.node.SetNode(node)
	filtered = t.node.Snapshot()
	for _, pod := range s.Objects.Pods {
		info := must(framework.NewPodInfo(pod))
		switch node.Name {
		case pod.Spec.NodeName:
			t.infos[pod] = info
			t.node.AddPodInfo(info)
			filtered.AddPodInfo(info)
		case pod.Status.NominatedNodeName:
			handle.nominees = append(handle.nominees, info)
			if corev1helpers.PodPriority(pod) >= corev1helpers.PodPriority(s.Pod) {
				filtered.AddPodInfo(info)
			}
		}
	}
	return t, filtered
}

func covers(hints *pdb.Hints, victims []*v1.Pod) bool {
	for name, lacking := range hints.Lacking {
		for _, pod := range victims {
			lacking -= hints.Frees(pod, name)
		}
		if lacking > 0 {
			return false
		}
	}
	return true
}

func TestVictimsCoverTheHintsExactlyWhenNodeResourcesFitPasses(t *testing.T) {
	gates := pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate)
	gates.EnableDRAExtendedResource = false // it needs a DRA manager
	args := &config.NodeResourcesFitArgs{ScoringStrategy: &config.ScoringStrategy{Type: config.LeastAllocated}}
	fit := must(noderesources.NewFit(t.Context(), args, nil, gates)).(*noderesources.Fit)
	random, outcomes := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
	for seed := range 1000 {
		s, state := clustertest.Scenarios().Example(seed), framework.NewCycleState()
		fit.PreFilter(t.Context(), state, s.Pod, nil)
		for _, node := range s.Objects.Nodes {
			trial, filtered := newTrial(s, node)
			refusal := fit.Filter(t.Context(), state, s.Pod, filtered)
			if refusal.IsSuccess() {
				continue
			}
			hints := trial.hints(refusal.WithPlugin(fit.Name()))
			var victims []*v1.Pod
			for _, i := range random.Perm(len(trial.infos)) {
				victim := trial.node.GetPods()[i].GetPod()
				victims = append(victims, victim)
				if err := filtered.RemovePod(klog.Logger{}, victim); err != nil {
					t.Fatal(err)
				}
				passes := fit.Filter(t.Context(), state, s.Pod, filtered).IsSuccess()
				if covers(hints, victims) != passes {
					t.Fatalf("node %s lacks %v; without %d pods it passes: %t%#v", node.Name, hints.Lacking, len(victims), passes, s)
				}
				outcomes[passes]++
			}
		}
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("the scenarios compare too little: %v", outcomes)
	}
}
