package dump_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/internal/newer"
)

func TestDeclaredFeaturesSurviveAnyVersionOfTheAPI(t *testing.T) {
	var r dump.Reader
	if err := r.Read(t.Context(), "nodes", strings.NewReader(`
{apiVersion: v1, kind: Node, metadata: {name: a, annotations: {k: v}}, status: {declaredFeatures: [One, Two]}}
---
{apiVersion: v1, kind: Node, metadata: {name: b, annotations: {k: v}}}`)); err != nil {
		t.Fatal(err)
	}
	nodes := r.Objects().Nodes
	if !newer.Declares(nodes[0], "Two") || newer.Declares(nodes[0], "Three") || newer.Declares(nodes[1], "Two") {
		t.Errorf("got %v", nodes)
	}
}

func TestMountOptionsSurviveAnyVersionOfTheAPI(t *testing.T) {
	var r dump.Reader
	if err := r.Read(t.Context(), "cluster", strings.NewReader(`
{kind: Node, metadata: {name: a}, status: {allocatable: {pods: 9}, declaredFeatures: [Other]}}
---
{kind: Node, metadata: {name: b}, status: {allocatable: {pods: 9}, declaredFeatures: [VolumeBindMountOptions]}}
---
{kind: Pod, metadata: {name: with, uid: p}, spec: {containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, bindMountOptions: [noexec]}]}]}}
---
{kind: Pod, metadata: {name: without, uid: q}, spec: {containers: [{name: c, volumeMounts: [{name: v, mountPath: /v, bindMountOptions: []}]}]}}`)); err != nil {
		t.Fatal(err)
	}
	snap := cluster.NewSnapshot(r.Objects())
	for pod, want := range map[string][]string{"with": {"b"}, "without": {"a", "b"}} {
		decision, err := snap.Decide(t.Context(), snap.Pod("default", pod), cluster.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := decision.Feasible(); !slices.Equal(got, want) {
			t.Errorf("the pod %s them fits %v, want %v", pod, got, want)
		}
	}
}
