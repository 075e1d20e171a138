package volumefit_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestExplanationsCarryTheCause(t *testing.T) {
	local := func(volumes ...metav1.Object) question {
		return asking("data", append(volumes, pending("data", "local", "5Gi"))...)
	}
	inZoneC := cf.Node("a", zoneKey+": c")
	const (
		disk     = "gcePersistentDisk: {pdName: d}"
		unserved = "claim data (5Gi of class local) needs an existing volume, as its class has no provisioner, and "
	)
	for name, c := range map[string]struct {
		question
		want string // of the node a
	}{
		"the pod with the disk": {asking(disk, cf.Pod("old", "a", mounting(disk))), "the disk of the pod's volume v0 is held on the node by shop/old"},
		"the pod with the claim": {asking("data", bound("data", onePod), volumeOf("data"), cf.Pod("old", "b", mounting("data"))),
			"claim data is ReadWriteOncePod, and shop/old uses it on b"},
		"the driver's limit": {asking("data", pending("data", "csi", "1Gi"), limit("a", driver, 1), volumeOf("old"), attachment("a", "old")),
			"driver csi.example.com attaches at most 1 volume to the node, which has 1, and the pod adds 1"},

		"the volume and its zone": {asking("data", bound("data"), volumeOf("data", "metadata: {labels: {"+zoneKey+": b__c}}")),
			"volume pv-data of claim data is in zone b or c, and the node is in a"},
		"the volume and its affinity": {asking("data", bound("data"), volumeOf("data", reachedBy(zoneKey, "b")), inZoneC),
			"for volume pv-data of claim data, topology.kubernetes.io/zone=b is required, and the node has c"},
		"a zone without nodes": {asking("data", bound("data"), volumeOf("data", reachedBy(zoneKey, "c"))),
			"for volume pv-data of claim data, topology.kubernetes.io/zone=c is required, and no node has that: the values of topology.kubernetes.io/zone are a and b"},
		"a missing volume": {asking(ephemeral, bound("new-v0", ownedBy), volumeOf("other")), "claim new-v0 is bound to the volume pv-new-v0, which was not found"},

		"no volumes": {local(), unserved + "the class has no volumes"},
		"none Available": {local(available("v0", "a", "5Gi", "status: {phase: Released}"), available("v1", "a", "5Gi", "status: {phase: Released}"),
			available("v2", "a", "5Gi", "spec: {claimRef: {name: other}}")),
			unserved + "the class has no Available volume, only 2 Released and 1 set aside by a claimRef"},
		"one elsewhere":     {local(available("v0", "b", "5Gi")), unserved + "the node cannot reach the class's only Available volume"},
		"several elsewhere": {local(available("v0", "b", "5Gi"), available("v1", "x", "5Gi")), unserved + "the node can reach none of the class's 2 Available volumes"},
		"unsuitable ones": {local(available("v0", "a", "1Gi"), available("v1", "a", "4Gi"), available("v2", "a", "9Gi", "spec: {volumeMode: Block}")),
			unserved + "those that the node can reach are of another volumeMode or too small (4Gi at most)"},
		"one set aside": {local(available("v0", "a", "5Gi"), available("v1", "b", "5Gi", "spec: {claimRef: {namespace: shop, name: data}}")),
			unserved + "the node cannot reach v1, which is set aside for it"},
		"one taken by a smaller claim": {asking("data; logs", pending("data", "local", "5Gi"), pending("logs", "local", "1Gi"), available("v0", "a", "5Gi")),
			unserved + "those that the node can reach are taken by the pod's other claims"},

		"allowedTopologies": {asking("data", pending("data", "csi", "5Gi"), class("csi", driver, onlyZoneA), inZoneC, cf.Node("d", zoneKey+": a")),
			"claim data (5Gi of class csi) cannot be provisioned there: by the class's allowedTopologies, topology.kubernetes.io/zone=a is required, and the node has c"},
		"a selected node": {asking("data", pending("data", "csi", "5Gi", "metadata: {annotations: {"+selectedNode+": b}}")),
			"claim data (5Gi of class csi) is already being provisioned on b"},
		"too little space": {asking("data", pending("data", "pool", "5Gi"), room("r0", "a", "4Gi")),
			"claim data (5Gi of class pool) has no room: the driver can make a volume of 4Gi at most there"},
		"no report": {asking("data", pending("data", "pool", "5Gi")),
			"claim data (5Gi of class pool) has no room: the driver reports no CSIStorageCapacity for the node"},
		"a bound and an unbound claim": {asking("old; data", bound("old"), volumeOf("old", reachedBy(zoneKey, "b")), inZoneC, pending("data", "local", "5Gi")),
			"for volume pv-old of claim old, topology.kubernetes.io/zone=b is required, and the node has c; " + unserved + "the class has no volumes"},

		"how claims would be served": {asking("one; two; three", pending("one", "local", "1Gi"), pending("two", "pool", "2Gi"), pending("three", "csi", "3Gi"),
			available("v0", "a", "5Gi"), room("r0", "a", "20Gi")),
			"claim one (1Gi) would take a volume of 5Gi; claim two (2Gi) would be provisioned from 20Gi free; claim three (3Gi) would be provisioned"},
		"nothing in the way": {asking("emptyDir: {}"), "the node can have the pod's volumes"},
	} {
		t.Run(name, func(t *testing.T) { cf.Same(t, "text", c.evaluate(t).Explain([]string{"a"})[0].String(), c.want) })
	}
}

func TestExplanationsFollowPodsThatMove(t *testing.T) {
	old := cf.Pod("a-old", "a", mounting("data"))
	eval := asking("data", bound("data", onePod), volumeOf("data"), old).evaluate(t)
	eval = eval.WithoutPod(old, "a").WithPod(cf.Pod("nominee", "", mounting("data")), "b")
	cf.Same(t, "JSON", cf.JSON(t, eval.Explain([]string{"a"})[0].Obstacles),
		`[{"claim":"data","pod":"shop/nominee","cause":"claim data is ReadWriteOncePod, and shop/nominee uses it on b"}]`)
	cf.Same(t, "text of an unknown node", eval.Explain([]string{"z"})[0].String(), "the node is not in the snapshot")
}
