package cluster_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// kube-scheduler runs, and orders, its preFilter point apart from its filter point.
func TestConfigurationSetsPreFiltersApart(t *testing.T) {
	const (
		missingClaim = "volumes: [{name: v, persistentVolumeClaim: {claimName: gone}}]"
		unboundClaim = "volumes: [{name: v, persistentVolumeClaim: {claimName: unbound}}]"
		requiresN1   = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n1]}]}]}}}"
	)
	snap := cluster.NewSnapshot(cluster.Objects{
		Nodes:                  []*v1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}, {ObjectMeta: metav1.ObjectMeta{Name: "n2"}}},
		PersistentVolumeClaims: []*v1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "unbound", UID: "claim"}}},
	})
	for _, c := range []struct{ name, plugins, spec, want string }{
		{
			"a claim is checked without any filter or score", "filter: {disabled: [{name: '*'}]}, score: {disabled: [{name: '*'}]}", unboundClaim,
			"0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
		},
		{
			"nothing is checked with both points off", "filter: {disabled: [{name: '*'}]}, preFilter: {disabled: [{name: '*'}]}", missingClaim,
			"2/2 nodes are available.",
		},
		{
			"nodes are narrowed without the filter", "filter: {disabled: [{name: NodeAffinity}]}", requiresN1,
			"1/2 nodes are available: 1 node(s) didn't satisfy plugin(s) [NodeAffinity].",
		},
		{
			"the filter speaks without its preFilter", "preFilter: {disabled: [{name: NodeName}]}", "nodeName: n1",
			"1/2 nodes are available: 1 node(s) didn't match the requested node name.",
		},
		{
			"the order holds within a policy", "preFilter: {enabled: [{name: VolumeZone}]}", unboundClaim,
			"0/2 nodes are available: PersistentVolumeClaim had no pv name and storageClass name.",
		},
		{
			"the order holds across policies", "preFilter: {enabled: [{name: VolumeBinding}]}", "nodeName: n2, " + requiresN1 + ", " + missingClaim,
			`0/2 nodes are available: persistentvolumeclaim "gone" not found.`,
		},
		{
			"NodeVolumeLimits is left to refuse a missing claim",
			"multiPoint: {disabled: [{name: VolumeRestrictions}, {name: VolumeBinding}, {name: VolumeZone}]}", missingClaim,
			`0/2 nodes are available: 2 looking up PVC shop/gone: persistentvolumeclaim "gone" not found.`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			options, err := cluster.ParseConfiguration([]byte("kind: KubeSchedulerConfiguration\nprofiles: [{plugins: {" + c.plugins + "}}]"))
			if err != nil {
				t.Fatal(err)
			}
			pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web", UID: "pod"}}
			if err := yaml.Unmarshal([]byte("spec: {"+c.spec+"}"), pod); err != nil {
				t.Fatal(err)
			}
			decision, err := snap.Decide(t.Context(), pod, options)
			if err != nil {
				t.Fatal(err)
			}
			if got := decision.Summary(); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
