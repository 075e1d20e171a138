package parity

import (
	"context"
	"fmt"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	pluginfeature "k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

func TestCSIVerdictOnOneClaimIsVolumeBindings(t *testing.T) {
	verdicts := map[localstorage.Reason]int{}
	rapid.Check(t, func(t *rapid.T) {
		objects, pod := drawCSICluster(t)
		eval, err := localstorage.NewSnapshot(objects).Evaluate(pod, localstorage.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := eval.Feasible(), newCSIUpstream(t, objects).feasible(t, pod); !slices.Equal(got, want) {
			t.Fatalf("feasible: got %v, VolumeBinding says %v\n%v", got, want, eval.Explain(storageNodeNames(objects.Nodes)))
		}
		for _, node := range objects.Nodes {
			verdicts[eval.Filter(node.Name)]++
		}
	})
	if len(verdicts) != 5 {
		t.Errorf("the clusters drawn do not lead to every verdict: %v", verdicts)
	}
}

// kubernetes/kubernetes#111755: VolumeBinding looks at each claim alone.
func TestCSIClaimsMustFitTogetherUnlikeInVolumeBinding(t *testing.T) {
	objects := storageCluster{nodes: 1}.csi()
	pod, claims := storagePod(0, "600Gi", "fast", "fast")
	objects.PersistentVolumeClaims = append(objects.PersistentVolumeClaims, claims...)
	eval, err := localstorage.NewSnapshot(objects).Evaluate(pod, localstorage.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if ours, theirs := eval.Feasible(), newCSIUpstream(t, objects).feasible(t, pod); len(ours) != 0 || len(theirs) != 1 {
		t.Errorf("two claims of 600Gi on 1000Gi: feasible here %v, want none; in VolumeBinding %v, want one", ours, theirs)
	}
}

func csiPick[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

func drawCSISize(t *rapid.T, label string) *resource.Quantity {
	if text := csiPick(t, label, "", "10Gi", "10737418239", "10737418241", "10G", "20Gi", "1500m", "2", "0", "7Ei"); text != "" {
		return new(resource.MustParse(text))
	}
	return nil
}

func drawCSITopology(t *rapid.T) *metav1.LabelSelector {
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "zone", Operator: operator, Values: values}}}
	}
	host := csiPick(t, "host", "n0", "n1", "n2")
	return csiPick(t, "topology",
		&metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelHostname: host}},
		&metav1.LabelSelector{MatchLabels: map[string]string{"zone": "a"}},
		&metav1.LabelSelector{MatchLabels: map[string]string{"zone": "b", v1.LabelHostname: host}},
		expression(metav1.LabelSelectorOpIn, "a", "b", "a"), expression(metav1.LabelSelectorOpNotIn, "a"),
		expression(metav1.LabelSelectorOpExists), expression(metav1.LabelSelectorOpDoesNotExist),
		expression(metav1.LabelSelectorOpIn), expression("Near", "a"), &metav1.LabelSelector{}, nil)
}

// drawCSICluster draws a pod with one claim that waits for its first consumer.
func drawCSICluster(t *rapid.T) (localstorage.Objects, *v1.Pod) {
	o := storageCluster{}.csi()
	for i := range rapid.IntRange(1, 4).Draw(t, "nodes") {
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i), Labels: map[string]string{v1.LabelHostname: fmt.Sprint("n", i)}}}
		if zone := csiPick(t, "zone", "a", "b", ""); zone != "" {
			node.Labels["zone"] = zone
		}
		o.Nodes = append(o.Nodes, node)
	}
	for i := range rapid.IntRange(0, 6).Draw(t, "capacities") {
		o.CSIStorageCapacities = append(o.CSIStorageCapacities, &storagev1.CSIStorageCapacity{
			ObjectMeta:       metav1.ObjectMeta{Namespace: csiPick(t, "namespace", "csi", "other"), Name: fmt.Sprint("pool", i)},
			StorageClassName: csiPick(t, "class", "fast", "fast", "slow"),
			NodeTopology:     drawCSITopology(t), Capacity: drawCSISize(t, "capacity"), MaximumVolumeSize: drawCSISize(t, "maximum"),
		})
	}
	pod, claims := storagePod(0, "0", "fast")
	claim := claims[0]
	o.PersistentVolumeClaims, claim.Spec.Resources.Requests = claims, nil
	if size := drawCSISize(t, "request"); size != nil {
		claim.Spec.Resources.Requests = v1.ResourceList{v1.ResourceStorage: *size}
	}
	switch rapid.IntRange(0, 15).Draw(t, "twist") {
	case 5:
		o.CSIDrivers = nil
	case 6:
		o.CSIDrivers[0].Spec.StorageCapacity = csiPick(t, "storageCapacity", nil, new(false))
	case 7:
		claim.Annotations = map[string]string{v1.BetaStorageClassAnnotation: "slow"}
	case 8, 9:
		// A claim without a size is not this policy's, so its pin is VolumeBinding's alone.
		if claim.Spec.Resources.Requests != nil {
			claim.Annotations = map[string]string{storageSelectedNode: "n1"}
		}
	}
	return o, pod
}

// csiHandle is as much of a framework as VolumeBinding uses. Its informers are
// filled by hand and never run.
type csiHandle struct {
	fwk.Handle
	informers informers.SharedInformerFactory
}

func (h csiHandle) SharedInformerFactory() informers.SharedInformerFactory { return h.informers }
func (h csiHandle) ClientSet() kubernetes.Interface                        { return idleClient }

type csiUpstream struct {
	plugin    *volumebinding.VolumeBinding
	informers informers.SharedInformerFactory
	nodes     []fwk.NodeInfo
}

func newCSIUpstream(t fataler, o localstorage.Objects) csiUpstream {
	u := csiUpstream{informers: informers.NewSharedInformerFactory(idleClient, 0)}
	features, args := pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate), &config.VolumeBindingArgs{BindTimeoutSeconds: 600}
	if features.EnableStorageCapacityScoring {
		args.Shape = []config.UtilizationShapePoint{{Utilization: 0, Score: 10}, {Utilization: 100, Score: 0}}
	}
	plugin, err := volumebinding.New(context.Background(), args, csiHandle{informers: u.informers}, features)
	if err != nil {
		t.Fatal(err)
	}
	u.plugin = plugin.(*volumebinding.VolumeBinding)
	core, storage := u.informers.Core().V1(), u.informers.Storage().V1()
	fillStore(t, core.PersistentVolumeClaims().Informer(), o.PersistentVolumeClaims)
	fillStore(t, core.PersistentVolumes().Informer(), o.PersistentVolumes)
	fillStore(t, storage.StorageClasses().Informer(), o.StorageClasses)
	fillStore(t, storage.CSIDrivers().Informer(), o.CSIDrivers)
	fillStore(t, storage.CSIStorageCapacities().Informer(), o.CSIStorageCapacities)
	for _, node := range o.Nodes {
		info := framework.NewNodeInfo()
		info.SetNode(node)
		u.nodes = append(u.nodes, info)
	}
	return u
}

// feasible runs PreFilter, and Filter on every node, with logging off.
func (u csiUpstream) feasible(t fataler, pod *v1.Pod) []string {
	ctx, state := klog.NewContext(context.Background(), klog.Logger{}), framework.NewCycleState()
	if _, status := u.plugin.PreFilter(ctx, state, pod, u.nodes); !status.IsSuccess() {
		t.Fatal(status)
	}
	fits := make([]string, 0, len(u.nodes))
	for _, node := range u.nodes {
		switch status := u.plugin.Filter(ctx, state, pod, node); {
		case status.IsSuccess():
			fits = append(fits, node.Node().Name)
		case !status.IsRejected():
			t.Fatal(status)
		}
	}
	return fits
}
