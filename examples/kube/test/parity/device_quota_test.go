package parity

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
)

func TestQuotasCountDeviceClaimsAsKubernetesDoes(t *testing.T) {
	const accelerators = "requests.example.com/accelerator"
	ctx, byResource := quietContext(t), 0
	checkDeviceScenarios(t, func(t *rapid.T, s clustertest.Scenario) {
		names, classes := []v1.ResourceName{core.ClaimObjectCountName}, extendedresourcecache.NewExtendedResourceCache(klog.FromContext(ctx))
		backing := 0
		for _, class := range s.Objects.DeviceClasses {
			classes.OnAdd(class, false)
			names = append(names, core.V1ResourceByDeviceClass(class.Name), v1.ResourceName(v1.ResourceImplicitExtendedClaimsPerClass+class.Name))
			if class.Spec.ExtendedResourceName != nil {
				backing++
			}
		}
		if backing == 1 { // For a claim on two such classes, Kubernetes counts either at random.
			names = append(names, accelerators)
		}
		q := &v1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.Pod.Namespace, Name: "q"}, Spec: v1.ResourceQuotaSpec{Hard: v1.ResourceList{}}}
		for _, name := range names {
			q.Spec.Hard[name] = resource.MustParse("1000")
		}
		claims := slices.DeleteFunc(s.Objects.ResourceClaims, func(c *resourcev1.ResourceClaim) bool { return c.Namespace != q.Namespace })
		evaluator, want := core.NewResourceClaimEvaluator(nil, classes, nil, nil), v1.ResourceList{}
		for _, claim := range claims {
			usage, err := evaluator.Usage(claim)
			if err != nil {
				t.Fatal(err)
			}
			want = quota.Add(want, quota.Mask(usage, evaluator.MatchingResources(names)))
		}
		snap := cluster.NewSnapshot(cluster.Objects{DeviceClasses: s.Objects.DeviceClasses, ResourceClaims: claims})
		r, err := snap.Simulate(ctx, cluster.SimulateOptions{}, cluster.Apply(cluster.Objects{ResourceQuotas: []*v1.ResourceQuota{q}}))
		if err != nil {
			t.Fatal(err)
		}
		got := quota.RemoveZeros(r.Snapshot.Objects().ResourceQuotas[0].Status.Used)
		if !quota.Equals(got, quota.RemoveZeros(want)) {
			t.Fatal("we count ", got, ", and Kubernetes ", want, s.GoString())
		}
		byResource += len(quota.Mask(got, []v1.ResourceName{accelerators}))
	})
	if byResource == 0 {
		t.Error("no claim was counted as an extended resource")
	}
}
