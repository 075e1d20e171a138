package clustertest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	kit "github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A flaw is one way in which a quota can be wrong.
type flaw string

const (
	flawless          flaw = ""
	favoursFirstNode  flaw = "favours the first node"
	labelsPods        flaw = "labels the pods"
	keepsRemovedPods  flaw = "keeps removed pods"
	keepsReplacedPods flaw = "keeps replaced pods"
	sharesItsIndex    flaw = "shares its index"
	overscores        flaw = "scores above 100"
	countsFinished    flaw = "counts finished pods"
	deniesPreemption  flaw = "denies that preemption helps"
	wavers            flaw = "changes its verdict"
	explainsByPlace   flaw = "explains by place in the list"
	fails             flaw = "fails"
)

// A quota allows three pods on a node, and prefers fewer. It keeps its own index.
type quota struct {
	flaw  flaw
	first string
	pods  map[types.NamespacedName]*v1.Pod
}

func (q quota) Update(added, removed cluster.Objects) cluster.Policy {
	if q.flaw != sharesItsIndex || q.pods == nil {
		q.pods = maps.Collect(maps.All(q.pods))
	}
	for _, pod := range removed.Pods {
		if q.flaw != keepsRemovedPods {
			delete(q.pods, object.Key(pod))
		}
	}
	for _, pod := range added.Pods {
		if q.flaw != keepsReplacedPods || q.pods[object.Key(pod)] == nil {
			q.pods[object.Key(pod)] = pod
		}
		if q.flaw == labelsPods {
			pod.Labels = map[string]string{"seen": "yes"}
		}
	}
	if q.flaw == favoursFirstNode && len(added.Nodes) > 0 {
		q.first = added.Nodes[0].Name
	}
	return q
}

type podCount int64

func (n podCount) String() string { return fmt.Sprintf("%d pods", int64(n)) }

func (q quota) Evaluate(context.Context, *cluster.Snapshot, *v1.Pod) (cluster.Evaluation, error) {
	if q.flaw == fails {
		return cluster.Evaluation{}, errors.New("out of order")
	}
	pods, asked := map[string]int64{}, map[string]bool{}
	for _, pod := range q.pods {
		if pod.Spec.NodeName != q.first && (q.flaw == countsFinished || !podstate.Finished(pod)) {
			pods[pod.Spec.NodeName]++
		}
	}
	return cluster.Evaluation{
		Filter: func(node string) (string, bool) {
			relents := q.flaw == wavers && asked[node]
			asked[node] = true
			if pods[node] >= 3 && !relents {
				return "node(s) had no quota left", q.flaw != deniesPreemption
			}
			return "", false
		},
		Score: func(nodes []string) (scores []int64) {
			for _, node := range nodes {
				scores = append(scores, 100-10*pods[node])
			}
			if q.flaw == overscores && len(nodes) > 1 {
				scores[0]++
			}
			return scores
		},
		Explain: func(nodes []string) (details []fmt.Stringer) {
			for i, node := range nodes {
				if q.flaw == explainsByPlace {
					node = fmt.Sprint("n", i)
				}
				details = append(details, podCount(pods[node]))
			}
			return details
		},
	}, nil
}

// naiveQuota reads the snapshot in place of an index.
func naiveQuota(ctx context.Context, snap *cluster.Snapshot, pod *v1.Pod) (cluster.Evaluation, error) {
	return quota{}.Update(snap.Objects(), cluster.Objects{}).Evaluate(ctx, snap, pod)
}

func agreesWithNaive(s kit.Scenario, policy cluster.Policy) error {
	if policy == nil {
		return kit.Agrees(s, nil, nil)
	}
	return kit.Agrees(s, policy, cluster.PolicyFunc(naiveQuota))
}

func TestLaws(t *testing.T) {
	for name, c := range map[string]struct {
		law func(kit.Scenario, cluster.Policy) error
		// catches holds, for each flaw, some words of the law's complaint.
		catches map[flaw]string
	}{
		"IgnoresOrder":             {kit.IgnoresOrder, map[flaw]string{favoursFirstNode: "the order of the objects"}},
		"KeepsInput":               {kit.KeepsInput, map[flaw]string{labelsPods: "the input was changed"}},
		"UpdatesEqualRebuild":      {kit.UpdatesEqualRebuild, map[flaw]string{keepsRemovedPods: "after removing", keepsReplacedPods: "under the name of the next"}},
		"KeepsOlderSnapshots":      {kit.KeepsOlderSnapshots, map[flaw]string{sharesItsIndex: "later updates changed"}},
		"ScoresInRange":            {kit.ScoresInRange, map[flaw]string{overscores: "scores 101"}},
		"IgnoresBystanders":        {kit.IgnoresBystanders, map[flaw]string{countsFinished: "has succeeded on node"}},
		"UnresolvableStaysRefused": {kit.UnresolvableStaysRefused, map[flaw]string{deniesPreemption: "fits once its pods are gone"}},
		"ExplanationsAgree":        {kit.ExplanationsAgree, map[flaw]string{wavers: "but the policies say", explainsByPlace: "asked about alone"}},
		"Agrees":                   {agreesWithNaive, map[flaw]string{countsFinished: "differ from the reference's"}},
	} {
		t.Run(name, func(t *testing.T) {
			rapid.Check(t, func(t *rapid.T) {
				s := kit.Scenarios().Draw(t, "scenario")
				if rapid.Bool().Draw(t, "some candidates") {
					s.Options.Nodes = []string{"n0", "n2", "n3"}
				}
				if err := errors.Join(c.law(s, nil), c.law(s, quota{flaw: flawless})); err != nil {
					t.Fatal(err)
				}
			})
			c.catches[fails] = "out of order"
			for flaw, complaint := range c.catches {
				if !complains(c.law, quota{flaw: flaw}, complaint) {
					t.Errorf("a policy that %s never gets the complaint %q", flaw, complaint)
				}
			}
		})
	}
}

func complains(law func(kit.Scenario, cluster.Policy) error, policy cluster.Policy, complaint string) bool {
	for seed := range 200 {
		if err := law(kit.Scenarios().Example(seed), policy); err != nil && strings.Contains(err.Error(), complaint) {
			return true
		}
	}
	return false
}
