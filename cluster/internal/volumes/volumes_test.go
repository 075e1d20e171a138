package volumes_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/statetest"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func volume(name, size, mode, more string) string {
	return fmt.Sprintf("PersistentVolume %s spec: {storageClassName: disk, accessModes: [%s], capacity: {storage: %s}, csi: {driver: d, volumeHandle: %[1]s}, %[4]s}", name, mode, size, more)
}

func claim(more string) string {
	return "PersistentVolumeClaim data spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}, " + more + "}"
}

func user(name, node, phase string) string {
	return fmt.Sprintf("Pod %s spec: {nodeName: %s, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}, status: {phase: %s}", name, node, phase)
}

func TestBind(t *testing.T) {
	const once = "ReadWriteOnce"
	sizes := []string{volume("tiny", "1Gi", once, ""), volume("large", "9Gi", once, ""), volume("medium", "3Gi", once, "")}
	for name, c := range map[string]struct {
		objects []string
		want    string
	}{
		"the smallest that suits":  {[]string{claim("")}, "data medium"},
		"the one that it names":    {[]string{claim("volumeName: large")}, "data large"},
		"one that is too small":    {[]string{claim("volumeName: tiny")}, ""},
		"the one that names it":    {[]string{claim(""), volume("large", "9Gi", once, "claimRef: {namespace: ns, name: data}")}, "data large"},
		"not another claim's":      {[]string{claim(""), volume("medium", "3Gi", once, "claimRef: {namespace: ns, name: other}")}, "data large"},
		"its class waits for pods": {[]string{claim(""), "StorageClass disk volumeBindingMode: WaitForFirstConsumer"}, ""},
	} {
		s := statetest.With(t, statetest.New(t, sizes...), c.objects...)
		statetest.Want(t, name, statetest.Names(volumes.Bind(s, volumes.Claim(s, "ns", "data"))), c.want)
	}
}

func TestADiskThatIsInUseElsewhere(t *testing.T) {
	for name, c := range map[string]struct {
		objects []string
		held    bool
	}{
		"on another node":           {[]string{user("old", "a1", "Running")}, true},
		"on the same node":          {[]string{user("old", "b1", "Running")}, false},
		"by a pod that has not run": {[]string{user("old", "a1", "Pending")}, false},
		"that is attached for that pod": {
			[]string{user("old", "a1", "Pending"), "VolumeAttachment x spec: {nodeName: a1, source: {persistentVolumeName: v}}, status: {attached: true}"}, true,
		},
		"that many nodes may share": {[]string{user("old", "a1", "Running"), volume("v", "2Gi", "ReadWriteMany", "")}, false},
		"that needs no attaching":   {[]string{user("old", "a1", "Running"), "CSIDriver d spec: {attachRequired: false}"}, false},
	} {
		s := statetest.With(t, statetest.New(t, "Node a1", "Node b1", volume("v", "2Gi", "ReadWriteOnce", ""), claim("volumeName: v"), user("new", "b1", "Pending")), c.objects...)
		why := volumes.WhyNotMounted(s, s.Pod("ns", "new"))
		statetest.Want(t, name, why != nil && why.Code == verdict.MultiAttach, c.held)
	}
}

func TestANewNodeHasEmptyDisks(t *testing.T) {
	s := statetest.New(t, "Node a1 metadata: {labels: {host: a1}}",
		"CSIStorageCapacity own storageClassName: disk, capacity: 1Gi, nodeTopology: {matchLabels: {host: a1}}",
		volume("local", "4Gi", "ReadWriteOnce", "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [a1]}]}]}}"),
		volume("anywhere", "8Gi", "ReadWriteOnce", ""))
	relabel := func(_ map[string]string, name string) map[string]string { return map[string]string{"host": name} }
	report := volumes.EmptyCapacities(s, s.Node("a1"), relabel)("new")[0].(*storagev1.CSIStorageCapacity)
	statetest.Want(t, "the report", fmt.Sprint(report.NodeTopology.MatchLabels["host"], " ", report.Capacity), "new 5Gi")
}

func TestANewNodeHasTheLowestLimitOfItsType(t *testing.T) {
	var objects []string
	for name, n := range map[string]struct {
		size  string
		limit int
	}{"a1": {"large", 25}, "a2": {"large", 23}, "a3": {"small", 8}} {
		objects = append(objects, fmt.Sprintf("Node %s metadata: {labels: {%s: %s}}", name, v1.LabelInstanceTypeStable, n.size),
			fmt.Sprintf("CSINode %s spec: {drivers: [{name: d, allocatable: {count: %d}}]}", name, n.limit))
	}
	s := statetest.New(t, objects...)
	for size, want := range map[string]int32{"large": 23, "unseen": 8} {
		template := state.ObjectsOf(statetest.Parse(t, fmt.Sprintf("Node type metadata: {labels: {%s: %s}}", v1.LabelInstanceTypeStable, size))).Nodes[0]
		statetest.Want(t, size, *volumes.NewCSINode(s, template)("new")[0].(*storagev1.CSINode).Spec.Drivers[0].Allocatable.Count, want)
	}
}
