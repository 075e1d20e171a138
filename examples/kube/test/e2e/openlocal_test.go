package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

// addOpenLocalNode adds a node with the groups vg and roomy, and one device. The
// classes lvm and device leave the choice of pool open.
func (c *cluster) addOpenLocalNode() {
	c.addNode("only", "a", 8)
	c.addClass("lvm", openLocalDriver, "{volumeType: LVM}")
	c.addClass("device", openLocalDriver, "{volumeType: Device, mediaType: ssd}")
	c.apply(`{apiVersion: csi.aliyun.com/v1alpha1, kind: NodeLocalStorage, metadata: {name: only}, status: {
		filteredStorageInfo: {volumeGroups: [vg, roomy], devices: [/dev/sdb]},
		nodeStorageInfo: {volumeGroups: [{name: vg, allocatable: 15Gi}, {name: roomy, allocatable: 100Gi}],
			deviceInfo: [{name: /dev/sdb, mediaType: ssd, total: 50Gi}]}}}`)
}

func (c *cluster) wantPool(claim, want string) {
	c.t.Helper()
	if got := c.mountedPool(claim); got != want {
		c.t.Errorf("the volume of %s is in %s, want %s", claim, got, want)
	}
}

func TestOpenLocalMountsWhatThePluginReserved(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addOpenLocalNode()
	d := c.startDriver()
	c.startScheduler(withPlugins(openLocalConfig))

	d.set(func() { d.openLocal.frameworkSchedulers = nil })
	c.addPod("first", "db", c.claiming("lvm", 10))
	d.waitForRefusal("first", "the scheduler schedpolicy is unknown")
	// The pool is on record before the volume is asked for, so a restart cannot lose it.
	claim := must(c.client.CoreV1().PersistentVolumeClaims(namespace).Get(t.Context(), "first", metav1.GetOptions{}))
	if claim.Annotations[volume.AnnSelectedNode] == "" || c.pod("first").Annotations[podAllocations] == "" {
		t.Errorf("the claim is annotated %v, and the pod %v", claim.Annotations, c.pod("first").Annotations)
	}

	d.set(func() { d.openLocal = openLocalByTheManual() })
	c.wantNode("first", "only")
	c.wantPool("first", "vg")
	c.addPod("second", "db", c.claiming("lvm", 10))
	c.wantPool("second", "roomy")
	c.addPod("disk", "db", c.claiming("device", 10))
	c.wantPool("disk", "/dev/sdb")
}

func TestAnOpenLocalVolumeHoldsItsSpaceBeforeItNamesItsPool(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addOpenLocalNode()
	d := c.startDriver()
	d.set(func() { d.openLocal.controllerPaused = true })
	c.startScheduler(withPlugins(openLocalConfig))
	c.addPod("first", "db", c.claiming("lvm", 60))
	c.wantNode("first", "only")
	c.addPod("second", "db", c.claiming("lvm", 60))
	c.waitForRefusal("second", tooSmall)

	d.set(func() { d.openLocal.controllerPaused = false })
	c.wantPool("first", "roomy")
	c.addPod("third", "db", c.claiming("lvm", 40))
	c.wantPool("third", "roomy")
}

func TestOpenLocalProvisionsBehindTheExtenderBesideItsOwn(t *testing.T) {
	c := newExtenderCluster(t, testCRDs)
	c.addOpenLocalNode()
	d := c.startDriver()
	c.startExtender(c.accountWithRole("priorities"), "--policies=priorities").startScheduler(asShipped)

	d.set(func() { d.openLocal = openLocal{extenderSchedulers: []string{"default-scheduler"}, ownExtender: true} })
	c.addPod("db", "db", c.claiming("lvm", 10))
	d.waitForRefusal("db", "the scheduler extended-scheduler is unknown")

	d.set(func() {
		d.openLocal = openLocalByTheManual()
		d.openLocal.ownExtender = false
	})
	d.waitForRefusal("db", "open-local's extender does not answer")

	d.set(func() { d.openLocal = openLocalByTheManual() })
	c.wantNode("db", "only")
	c.wantPool("db", "vg")
}
