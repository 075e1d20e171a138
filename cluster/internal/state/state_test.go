package state_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/statetest"
)

func ownedBy(apiVersion, kind string) string {
	return "metadata: {ownerReferences: [{apiVersion: " + apiVersion + ", kind: " + kind + ", name: web, controller: true}]}"
}

func TestAReplacedPodLeavesEveryIndex(t *testing.T) {
	set := state.Ref{Kind: state.KindReplicaSet, Namespace: "ns", Name: "web"}
	waiting := statetest.New(t, "Pod p "+ownedBy("apps/v1", "ReplicaSet")+", status: {nominatedNodeName: a1}")
	ending := statetest.With(t, waiting, "Pod p metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, spec: {nodeName: a1, priority: 1}")
	gone := ending.Without(state.ObjectsOf(statetest.Parse(t, "Pod p")))
	for name, c := range map[string]struct {
		s    *state.State
		want [4]int
	}{"waiting": {waiting, [4]int{1, 1, 0, 0}}, "ending": {ending, [4]int{0, 0, 1, 1}}, "gone": {gone, [4]int{}}} {
		got := [4]int{c.s.CountPodsOf(set), len(c.s.Nominees("a1")), len(c.s.Terminating()), len(slices.Collect(c.s.PodsBelow(2)))}
		statetest.Want(t, name, got, c.want)
	}
}

func TestChildrenFollowTheirOwner(t *testing.T) {
	web := state.Ref{Kind: state.KindDeployment, Namespace: "ns", Name: "web"}
	s := statetest.New(t, "ReplicaSet b "+ownedBy("apps/v1", "Deployment"), "ReplicaSet a "+ownedBy("apps/v1", "Deployment"), "ReplicaSet c "+ownedBy("example.com/v1", "Deployment"))
	statetest.Want(t, "at first", statetest.Names(state.Children[*appsv1.ReplicaSet](s, web)), "a b")
	statetest.Want(t, "one orphaned", statetest.Names(state.Children[*appsv1.ReplicaSet](statetest.With(t, s, "ReplicaSet a"), web)), "b")
}

func TestALateRemovalSparesASuccessor(t *testing.T) {
	s := statetest.New(t, "Service web metadata: {uid: second}")
	for text, stays := range map[string]bool{"Service web metadata: {uid: first}": true, "Service web metadata: {uid: second}": false, "Service web": false} {
		statetest.Want(t, text, state.Has[*v1.Service](s.Without(state.ObjectsOf(statetest.Parse(t, text)))), stays)
	}
}
