package volumefit_test

import (
	"errors"
	"strings"
	"testing"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/newer"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestErrors(t *testing.T) {
	const unbound = "pod has unbound immediate PersistentVolumeClaims: "
	missing, notReady := volumefit.ErrMissingObject, volumefit.ErrClaimNotReady
	for want, c := range map[string]struct {
		question
		kind error
	}{
		`persistentvolumeclaim "data" not found`:                                               {asking("data"), missing},
		`waiting for ephemeral volume controller to create the persistentvolumeclaim "new-v0"`: {asking(ephemeral), missing},
		`persistentvolume "pv-data" not found`:                                                 {asking("data", bound("data"), volumeOf("other")), missing},

		`persistentvolumeclaim "data" bound to non-existent persistentvolume "pv-data"`: {asking("data", bound("data", "status: {phase: Lost}")), notReady},
		`persistentvolumeclaim "data" is being deleted`:                                 {asking("data", bound("data", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}")), notReady},
		"PVC shop/new-v0 was not created for pod shop/new":                              {asking(ephemeral, pending("new-v0", "csi", "1Gi")), notReady},

		unbound + `claim "data" is of the StorageClass "now", which binds at once, and csi.example.com has not provided a volume`: {
			asking("data", pending("data", "now", "1Gi")), notReady},
		unbound + `claim "data" is of the StorageClass "fats", which was not found`:     {asking("data", pending("data", "fats", "1Gi")), notReady},
		unbound + `claim "data" has no StorageClass, and no volume has been bound`:      {asking("data", pending("data", "", "1Gi")), notReady},
		unbound + `claim "data" names the volume "pv-data", and is not yet bound to it`: {asking("data", bound("data", "status: {phase: Pending}")), notReady},

		"invalid pod: nil":                    {question{}, volumefit.ErrInvalidPod},
		"invalid options: shape[0].score":     {asking("data").with("shape: [{score: 11}]"), volumefit.ErrInvalidOptions},
		"invalid options: disabledFilters[0]": {asking("data").with("disabledFilters: [NodePorts]"), volumefit.ErrInvalidOptions},
	} {
		if _, err := c.ask(); !errors.Is(err, c.kind) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %v starting with %q", err, c.kind, want)
		}
	}
}

func TestAKindThatWasLeftOutIsUnchecked(t *testing.T) {
	noStorage := asking("data", cf.Pod("old", "a", mounting("other")))
	noStorage.objects.StorageClasses = nil
	csiNode := limit("a", driver, 9)
	for name, c := range map[string]struct {
		question
		want []string
	}{
		"claims":       {noStorage, []string{"the pod's claims, as there are no PersistentVolumeClaims although running pods have some"}},
		"volumes":      {asking("data", bound("data"), csiNode), []string{"where the volumes of bound claims are, as there are no PersistentVolumes"}},
		"CSINodes":     {asking("data", bound("data"), volumeOf("data")), []string{"the limits on attached volumes, as there are no CSINodes"}},
		"nothing":      {asking("data", bound("data"), volumeOf("data"), csiNode), nil},
		"none at need": {asking("emptyDir: {}"), nil},
	} {
		eval := c.evaluate(t)
		cf.Same(t, name, eval.NotChecked(), c.want)
		cf.Same(t, "feasible nodes without "+name, eval.Feasible(), everyNode())
	}
}

// The field is newer than the oldest k8s.io/api that the module builds with, and CI
// tests on both sides of that release.
func TestADriverThatKeepsPodsOffNodesWithoutIt(t *testing.T) {
	q := asking("data", bound("data"), volumeOf("data"), limit("a", driver, 9), limit("b", "other.example.com", 9))
	csiDriver := cf.Named[storagev1.CSIDriver](driver)
	if newer.PreventPodSchedulingIfMissing.Linked() {
		cf.Fill(csiDriver, "spec: {preventPodSchedulingIfMissing: true}")
	}
	q.objects.CSIDrivers = append(q.objects.CSIDrivers, csiDriver)
	eval := q.evaluate(t)
	if !newer.PreventPodSchedulingIfMissing.Linked() {
		cf.Same(t, "feasible nodes", eval.Feasible(), everyNode())
		cf.Same(t, "gaps", len(eval.NotChecked()), 1)
		return
	}
	x := eval.Explain([]string{"b"})[0]
	cf.Same(t, "feasible nodes", eval.Feasible(), []string{"a"})
	cf.Same(t, "words", append(x.Messages, x.String()),
		[]string{"csi.example.com CSI driver is not installed on the node", "the node's CSINode does not list the driver csi.example.com"})
}

func TestAMalformedObjectAffectsOnlyWhatDependsOnIt(t *testing.T) {
	const garbled = "{matchExpressions: [{key: k, operator: Near}]}"
	q := asking("",
		available("sound", "a", "10Gi"), available("negative", "b", "-10Gi"),
		available("garbled", "x", "10Gi", "spec: {nodeAffinity: {required: {nodeSelectorTerms: ["+garbled+"]}}}"),
		room("sound", "b", "10Gi"), room("garbled", "a", "10Gi", "nodeTopology: "+garbled), room("blank", "a", "null"), room("negative", "a", "-1"),
		class("garbled", driver, "allowedTopologies: [{matchLabelExpressions: [{key: 'a b', values: [a]}]}, {matchLabelExpressions: [{key: "+zoneKey+", values: [b]}]}]"),
		limit("a", driver, 1), attachment("a", "gone"), cf.Named[storagev1.VolumeAttachment]("blank", "spec: {nodeName: a}"),
		cf.Pod("old", "a", mounting("gone", "awsElasticBlockStore: {volumeID: 'not a volume'}")),
		pending("local", "local", "5Gi"), pending("pool", "pool", "5Gi"), pending("csi", "csi", "5Gi"), pending("topologies", "garbled", "5Gi"),
		pending("selector", "local", "5Gi", "spec: {selector: "+garbled+"}"), pending("huge", "pool", "9E"),
	)
	o := &q.objects
	o.Nodes, o.Pods, o.PersistentVolumeClaims, o.PersistentVolumes = append(o.Nodes, nil), append(o.Pods, nil), append(o.PersistentVolumeClaims, nil), append(o.PersistentVolumes, nil)
	o.StorageClasses, o.CSIDrivers, o.CSIStorageCapacities = append(o.StorageClasses, nil), append(o.CSIDrivers, nil), append(o.CSIStorageCapacities, nil)
	o.CSINodes, o.VolumeAttachments = append(o.CSINodes, nil), append(o.VolumeAttachments, nil)
	for claim, want := range map[string]string{"local": "a", "pool": "b", "csi": "a b x", "topologies": "b", "selector": "", "huge": ""} {
		q.pod = asking(claim).pod
		var fitting []string
		for _, x := range q.evaluate(t).Explain(everyNode()) {
			if x.Fits {
				fitting = append(fitting, x.Node)
			}
		}
		cf.Same(t, "nodes for the claim "+claim, fitting, strings.Fields(want))
	}
}
