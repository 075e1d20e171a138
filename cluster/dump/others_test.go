package dump_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

func TestOthersAreTheManifestsOfUnreadKinds(t *testing.T) {
	const text = `
- {apiVersion: v1, kind: Secret, metadata: {name: a, annotations: {copy: hidden}}, data: {k: hidden}, stringData: {k: hidden}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: own, creationTimestamp: null}, data: {k: hidden}}
- {apiVersion: v1, kind: Secret, metadata: {name: live, uid: "1"}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: live, creationTimestamp: "2026-01-01T00:00:00Z"}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a, namespace: own}, rules: []}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: a}}
- {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: a}, spec: {instances: 1}}
- {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: a}, spec: {instances: 3}, status: {ready: 3}}
- {apiVersion: argoproj.io/v1alpha1, kind: Workflow, metadata: {generateName: run-}}
- {apiVersion: v1, kind: Node, metadata: {name: a}}
`
	r := dump.Reader{Namespace: "shop"}
	if err := r.Read(t.Context(), "in", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, other := range r.Objects().Others {
		encoded, err := json.Marshal(other.Object)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(encoded))
	}
	want := []string{
		`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a","namespace":"shop"}}`,
		`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"creationTimestamp":null,"name":"a","namespace":"own"}}`,
		`{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"ClusterRole","metadata":{"name":"a"}}`,
		`{"apiVersion":"networking.k8s.io/v1","kind":"IngressClass","metadata":{"name":"a"}}`,
		`{"apiVersion":"postgresql.cnpg.io/v1","kind":"Cluster","metadata":{"name":"a","namespace":"shop"},"spec":{"instances":3}}`,
		`{"apiVersion":"argoproj.io/v1alpha1","kind":"Workflow","metadata":{"generateName":"run-","name":"run-6","namespace":"shop"}}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if replicas := r.Objects().Others[4].Object["spec"].(map[string]any)["instances"]; replicas != int64(3) {
		t.Errorf("got %T, want the int64 that package unstructured expects", replicas)
	}
}
