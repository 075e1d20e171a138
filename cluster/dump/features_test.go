package dump_test

import (
	"strings"
	"testing"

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
