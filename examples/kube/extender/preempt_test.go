package extender

import (
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/preempted"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// A preemption makes calls in one form, on a cluster of some pods.
type preemption struct {
	t        *testing.T
	byUID    bool
	policies *Policies
}

func preemptInBothForms(t *testing.T, pods []*v1.Pod, test func(preemption)) {
	for name, byUID := range map[string]bool{"UIDs": true, "objects": false} {
		t.Run(name, func(t *testing.T) {
			policies := policiesOf()
			policies.podByUID = func(uid string) *v1.Pod {
				if i := slices.IndexFunc(pods, func(pod *v1.Pod) bool { return string(pod.UID) == uid }); i >= 0 {
					return pods[i]
				}
				return nil
			}
			test(preemption{t, byUID, policies})
		})
	}
}

func webBudget(pods []*v1.Pod, reportedAllowance, desiredHealthy int32) *budgetMirror {
	return mirror.New(budgets{snapshot: pdb.NewSnapshot(pdb.Objects{Pods: pods, Budgets: []*policyv1.PodDisruptionBudget{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selecting("web")},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: reportedAllowance, DesiredHealthy: desiredHealthy},
	}}})})
}

// wantKept offers each victim on its node. A node that is kept must keep all of
// its victims, in order.
func (p preemption) wantKept(preemptor *v1.Pod, victims []*v1.Pod, nodes ...string) {
	p.t.Helper()
	whole, meta := map[string]*extenderv1.Victims{}, map[string]*extenderv1.MetaVictims{}
	for _, pod := range victims {
		node := pod.Spec.NodeName
		if whole[node] == nil {
			whole[node], meta[node] = new(extenderv1.Victims), new(extenderv1.MetaVictims)
		}
		whole[node].Pods, meta[node].Pods = append(whole[node].Pods, pod), append(meta[node].Pods, &extenderv1.MetaPod{UID: string(pod.UID)})
	}
	args := extenderv1.ExtenderPreemptionArgs{Pod: preemptor, NodeNameToVictims: whole}
	if p.byUID {
		args = extenderv1.ExtenderPreemptionArgs{Pod: preemptor, NodeNameToMetaVictims: meta}
	}
	got := call[extenderv1.ExtenderPreemptionResult](p.t, p.policies, "/preempt", args)
	maps.DeleteFunc(meta, func(node string, _ *extenderv1.MetaVictims) bool { return !slices.Contains(nodes, node) })
	wantEqual(p.t, "victims", got.NodeNameToMetaVictims, meta)
}

var urgent = testPod("urgent", "urgent", "")

func TestPreemptDropsTheNodesWhoseVictimsBreakABudget(t *testing.T) {
	pods := []*v1.Pod{testPod("web-0", "web", "a1"), testPod("web-1", "web", "a1"), testPod("z", "job", "b1"), testPod("y", "job", "b1"), testPod("x", "job", "c1")}
	preemptInBothForms(t, pods, func(p preemption) {
		p.policies.budgets = webBudget(pods, 1, 0)
		p.wantKept(urgent, pods, "b1", "c1")
		p.policies.budgets = webBudget(pods, 2, 1) // The status lags: only one may go.
		p.wantKept(urgent, pods, "b1", "c1")
		p.wantKept(urgent, pods[:2])
		wantMetrics(p.t, NewMux(p.policies), `schedpolicy_extender_refused_nodes_total{policy="pdb"} 3`)
	})
}

func TestTwoPreemptorsInARowDoNotOverspend(t *testing.T) {
	pods := []*v1.Pod{testPod("web-0", "web", "a1"), testPod("web-1", "web", "b1")}
	pods[0].Spec.Priority = new(int32(5))
	update := func(p preemption, change func(budgets, pdb.Objects) budgets, pod *v1.Pod) {
		p.policies.budgets.Update(func(b budgets) budgets { return change(b, pdb.Objects{Pods: []*v1.Pod{pod}}) })
	}
	preemptInBothForms(t, pods, func(p preemption) {
		p.policies.budgets = webBudget(pods, 1, 1)
		p.wantKept(urgent, pods, "b1")
		p.wantKept(urgent, pods[:1])
		p.wantKept(urgent, pods, "b1") // A retry costs nothing more.

		update(p, budgets.With, pods[1]) // The scheduler marks a victim before it deletes it.
		p.wantKept(urgent, pods[:1])
		update(p, budgets.Without, pods[1])
		p.wantKept(urgent, pods[:1])

		successor := testPod("web-1", "web", "c1")
		successor.UID = "successor"
		update(p, budgets.With, successor)
		p.wantKept(urgent, pods[:1], "a1")
	})
}

func TestAVictimThatStaysIsForgotten(t *testing.T) {
	pods := []*v1.Pod{testPod("web-0", "web", "a1"), testPod("web-1", "web", "b1")}
	b, start := webBudget(pods, 1, 1).Current(), time.Now()
	for _, step := range []struct {
		after        time.Duration
		victim, kept int
	}{{0, 0, 1}, {preempted.Memory, 1, 0}, {preempted.Memory + time.Second, 1, 1}} {
		o := offer{node: pods[step.victim].Spec.NodeName, meta: new(extenderv1.MetaVictims), pods: pods[step.victim:][:1]}
		next, kept, _, err := b.choose([]offer{o}, start.Add(step.after))
		b = next
		if err != nil || len(kept) != step.kept {
			t.Errorf("after %v, %d nodes are kept, want %d (%v)", step.after, len(kept), step.kept, err)
		}
	}
}

func TestPreemptDropsANodeWithAVictimThatItCannotJudge(t *testing.T) {
	known := []*v1.Pod{testPod("known", "job", "a1")}
	preemptInBothForms(t, known, func(p preemption) {
		p.policies.budgets = webBudget(known, 0, 0)
		want := []string{"a1"}
		if !p.byUID {
			want = append(want, "b1")
		}
		p.wantKept(urgent, []*v1.Pod{known[0], testPod("new", "job", "b1")}, want...)
	})
}

func TestPreemptDropsTheNodesThatAFilterWouldStillRefuse(t *testing.T) {
	pods := []*v1.Pod{testPod("web-0", "web", "a1"), testPod("job", "job", "b1"), testPod("web-1", "web", "b1")}
	preemptInBothForms(t, pods, func(p preemption) {
		byUID := p.policies.podByUID
		p.policies = policiesOf(spreadOf(testNodes("a1", "b1", "c1"), pods...))
		p.policies.podByUID = byUID
		p.wantKept(spreading(testPod("web-2", "web", ""), v1.LabelTopologyZone, v1.DoNotSchedule), pods[:2], "a1")
		wantMetrics(p.t, NewMux(p.policies), `schedpolicy_extender_refused_nodes_total{policy="topologyspread"} 1`)

		p.policies = policiesOf(carinaOf(map[string]int{"a1": 1, "b1": 50}))
		p.wantKept(claiming(testPod("db", "db", ""), "data"), pods, "b1")
	})
}

func TestPreemptNeverRepliesWithAnEmptyListOfVictims(t *testing.T) {
	args := extenderv1.ExtenderPreemptionArgs{Pod: urgent, NodeNameToMetaVictims: map[string]*extenderv1.MetaVictims{"a1": {}}}
	got := call[extenderv1.ExtenderPreemptionResult](t, policiesOf(), "/preempt", args)
	wantEqual(t, "nodes", len(got.NodeNameToMetaVictims), 0)
}

func TestPreemptWaitsForANewClaimToReachItsCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		carina := carinaOf(map[string]int{"a1": 50})
		late := cluster.Objects{PersistentVolumeClaims: carina.objects.PersistentVolumeClaims}
		carina.objects.PersistentVolumeClaims = nil
		policies := policiesOf(carina)
		time.AfterFunc(catchUpTime/2, func() { policies.add(late) })

		offered := map[string]*extenderv1.MetaVictims{"a1": {Pods: []*extenderv1.MetaPod{{UID: "victim"}}}}
		args := extenderv1.ExtenderPreemptionArgs{Pod: claiming(testPod("db", "db", ""), "data"), NodeNameToMetaVictims: offered}
		wantEqual(t, "kept", call[extenderv1.ExtenderPreemptionResult](t, policies, "/preempt", args).NodeNameToMetaVictims, offered)
	})
}
