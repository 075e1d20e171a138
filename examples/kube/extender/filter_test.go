package extender

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

type (
	filterResult = extenderv1.ExtenderFilterResult
	failures     = extenderv1.FailedNodesMap
)

func TestFilterListsEveryCandidateOnceInTheFormGiven(t *testing.T) {
	policies := policiesOf(
		spreadOf(testNodes("a1", "a2", "b1", "b2", "b3"), testPod("web-0", "web", "a1")),
		carinaOf(map[string]int{"a1": 50, "a2": 5, "b1": 50, "b2": 5, "b3": 10}),
	)
	pod := claiming(spreading(testPod("web-1", "web", ""), v1.LabelTopologyZone, v1.DoNotSchedule), "data")
	inBothForms(t, func(t *testing.T, args form) {
		passing := args(pod, "b3", "b1")
		wantEqual(t, "result", call[filterResult](t, policies, "/filter", args(pod, "b3", "a1", "a2", "b2", "b1")), filterResult{
			Nodes: passing.Nodes, NodeNames: passing.NodeNames,
			FailedNodes:                failures{"a1": string(topologyspread.ReasonSkew), "a2": string(topologyspread.ReasonSkew)},
			FailedAndUnresolvableNodes: failures{"b2": string(localstorage.ReasonTooSmall)},
		})
	})
}

func TestFilterPassesEvenUnknownNodesIfNoPolicyApplies(t *testing.T) {
	got := call[filterResult](t, policiesOf(spreadOf(nil), carinaOf(nil)), "/filter", byName(testPod("plain", "plain", ""), "a1"))
	wantEqual(t, "passing", got.NodeNames, &[]string{"a1"})
}

func TestFilterGivesAnEmptyListRatherThanNull(t *testing.T) {
	got := call[filterResult](t, policiesOf(carinaOf(map[string]int{"a1": 1})), "/filter", byName(claiming(testPod("db", "db", ""), "data"), "a1"))
	wantEqual(t, "passing", got.NodeNames, &[]string{})
	wantEqual(t, "error", got.Error, "")
}

func TestFilterTrustsTheRequestsNodesAndDoesNotKeepThem(t *testing.T) {
	unlabelled := testNode("a1")
	unlabelled.Labels = nil
	policies := policiesOf(spreadOf([]*v1.Node{unlabelled}))
	pod := spreading(testPod("web", "web", ""), v1.LabelTopologyZone, v1.DoNotSchedule)
	wantEqual(t, "passing objects", call[filterResult](t, policies, "/filter", byObject(pod, "a1", "b1")).Nodes, byObject(pod, "a1", "b1").Nodes)
	wantEqual(t, "refused names", call[filterResult](t, policies, "/filter", byName(pod, "a1", "b1")).FailedAndUnresolvableNodes,
		failures{"a1": string(topologyspread.ReasonMissingLabel), "b1": string(topologyspread.ReasonUnknownNode)})
}

func TestFilterAsksForARetryWhereItsCacheMayBeBehind(t *testing.T) {
	policies := policiesOf(carinaOf(map[string]int{"full": 1, "free": 50}))
	for name, test := range map[string]struct {
		claim     string
		nodes     []string
		wantError string
	}{
		"a missing claim":                   {"new", []string{"free"}, `PersistentVolumeClaim "new"`},
		"only an unknown node could fit":    {"data", []string{"full", "new"}, "1 of them are not in the extender's cache"},
		"an unknown node beside a free one": {"data", []string{"free", "new"}, ""},
	} {
		got := call[filterResult](t, policies, "/filter", byName(claiming(testPod("db", "db", ""), test.claim), test.nodes...))
		if !strings.Contains(got.Error, test.wantError) || (got.Error == "") != (test.wantError == "") {
			t.Errorf("%s: the error is %q, want %q", name, got.Error, test.wantError)
		}
	}
}

func TestFilterRefusesAnInvalidPodEverywhere(t *testing.T) {
	pod := spreading(testPod("web", "web", ""), v1.LabelTopologyZone, v1.DoNotSchedule)
	pod.Spec.TopologySpreadConstraints[0].MaxSkew = 0
	got := call[filterResult](t, policiesOf(spreadOf(testNodes("a1", "b1"))), "/filter", byName(pod, "a1", "b1"))
	if refused := got.FailedAndUnresolvableNodes; got.Error != "" || len(refused) != 2 || !strings.Contains(refused["a1"], "maxSkew") {
		t.Errorf("got %s, want both nodes refused for maxSkew", show(got))
	}
}

func TestFilterHoldsASpreadsPlaceForANominatedPod(t *testing.T) {
	nominee := testPod("web-0", "web", "")
	nominee.Status.NominatedNodeName = "a1"
	pod := spreading(testPod("web-1", "web", ""), v1.LabelTopologyZone, v1.DoNotSchedule)
	got := call[filterResult](t, policiesOf(spreadOf(testNodes("a1", "b1"), nominee)), "/filter", byName(pod, "a1", "b1"))
	wantEqual(t, "refused", got.FailedNodes, failures{"a1": string(topologyspread.ReasonSkew)})
}

func TestFilterWaitsForANomineesVictimToLeaveItsCache(t *testing.T) {
	for nominated, want := range map[string][]string{"a1": {"a1"}, "": {}} {
		synctest.Test(t, func(t *testing.T) {
			victim := testPod("web-0", "web", "a1")
			policies := policiesOf(spreadOf(testNodes("a1", "b1"), victim))
			time.AfterFunc(catchUpTime/2, func() {
				policies.cluster.Update(func(s *cluster.Snapshot) *cluster.Snapshot {
					return s.Without(cluster.Objects{Pods: []*v1.Pod{victim}})
				})
			})
			pod := spreading(testPod("web-1", "web", ""), v1.LabelTopologyZone, v1.DoNotSchedule)
			pod.Status.NominatedNodeName = nominated
			wantEqual(t, "passing", call[filterResult](t, policies, "/filter", byName(pod, "a1")).NodeNames, &want)
		})
	}
}

func TestFilterRefusesALocalClaimWhileNoNodeReports(t *testing.T) {
	for _, storage := range []choice{carinaOf(nil), openLocalOf(nil)} {
		storage.objects.Nodes = testNodes("a1")
		got := call[filterResult](t, policiesOf(storage), "/filter", byName(claiming(testPod("db", "db", ""), "data"), "a1"))
		wantEqual(t, "refused", got.FailedAndUnresolvableNodes, failures{"a1": string(localstorage.ReasonNoReport)})
	}
}

func TestFilterTakesAPodWrittenByHandAsAdmitted(t *testing.T) {
	pod := &v1.Pod{Spec: v1.PodSpec{PriorityClassName: "unwatched"}}
	got := call[filterResult](t, policiesOf(spreadOf(testNodes("a1"))), "/filter", byName(pod, "a1"))
	wantEqual(t, "passing", got.NodeNames, &[]string{"a1"})
}
