package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

const tooSmall = string(localstorage.ReasonTooSmall)

func (c *cluster) reportDiskGroup(node string, freeGiB int) {
	c.apply(fmt.Sprintf(`{apiVersion: carina.storage.io/v1beta1, kind: NodeStorageResource, metadata: {name: %s},
		status: {allocatable: {carina.storage.io/fast: "%d"}}}`, node, freeGiB))
}

func TestLocalStorageChangesAPlacementForCarina(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	c.addClass("carina", "carina.storage.io", "{carina.storage.io/disk-group-name: fast}")
	c.reportDiskGroup("big", 5)
	c.reportDiskGroup("small", 100)
	c.startDriver()
	c.wantPluginToDecide("local-storage", basicConfig, "db", c.claiming("carina", 10))

	c.addPod("waits", "db", c.claiming("carina", 500))
	c.waitForRefusal("waits", tooSmall)
	c.reportDiskGroup("small", 1000)
	c.wantNode("waits", "small")
}

func TestCarinasConfigMapSetsTheStrategy(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	c.addClass("carina", "carina.storage.io", "{carina.storage.io/disk-group-name: fast}")
	c.reportDiskGroup("big", 20)
	c.reportDiskGroup("small", 1000)
	c.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: carina-csi-config, namespace: kube-system},
		data: {config.json: '{"schedulerStrategy": "spreadout"}'}}`)
	c.startDriver()
	c.wantPluginToDecide("local-storage", basicConfig, "db", c.claiming("carina", 10))
}

func TestOpenLocalChangesAPlacement(t *testing.T) {
	c := newPluginCluster(t, testCRDs)
	c.addBigAndSmallNode()
	c.addClass("open-local", openLocalDriver, "{volumeType: LVM, vgName: vg}")
	c.reportVolumeGroup("big", 5)
	c.reportVolumeGroup("small", 25)
	c.startDriver()
	c.wantPluginToDecide("open-local", fullConfig, "db", c.claiming("open-local", 10))

	c.addPod("inline", "db", withInlineVolume(10))
	c.wantNode("inline", "small")
	c.addPod("waits", "db", withInlineVolume(10))
	c.waitForRefusal("waits", tooSmall)
	c.deletePod("inline")
	c.wantNode("waits", "small")
}

// newBurstCluster has room for 40 volumes of 10 GiB, on four nodes whose driver
// does not report again unless the test does.
func newBurstCluster(t *testing.T) (*cluster, *driver) {
	c := newPluginCluster(t)
	c.addCSIClass()
	for i := range 4 {
		c.addNode(fmt.Sprint("node-", i), "a", 64)
		c.reportCSICapacity(fmt.Sprint("node-", i), 100)
	}
	return c, c.startDriver()
}

func (c *cluster) addBurst(from, to int) {
	for i := from; i < to; i++ {
		c.addPod(fmt.Sprint("db-", i), "db", c.claiming(csiClass, 10))
	}
}

// wantFullNodes waits until each pod is bound or refused, and wants 100 GiB on
// each of the four nodes.
func (c *cluster) wantFullNodes(d *driver) {
	c.t.Helper()
	c.eventually("40 pods are bound and the rest refused", func() bool {
		undecided := slices.ContainsFunc(c.pods(), func(pod v1.Pod) bool { return pod.Spec.NodeName == "" && refusal(&pod) == "" })
		return !undecided && c.countBound() >= 40
	})
	if used := d.usage(); !slices.Equal(slices.Collect(maps.Values(used)), []int{100, 100, 100, 100}) {
		c.t.Fatalf("the nodes hold %v GiB, want 100 each", used)
	}
}

func TestWithoutLocalStorageABurstOvercommits(t *testing.T) {
	c, d := newBurstCluster(t)
	c.startScheduler(withPlugins(basicConfig, without("local-storage")))
	c.addBurst(0, 50)
	c.eventually("all are bound", func() bool { return c.countBound() == 50 })
	if used := d.usage(); slices.Max(slices.Collect(maps.Values(used))) <= 100 {
		t.Errorf("the nodes hold %v GiB, want more than 100 on some", used)
	}
}

func TestABurstOvercommitsNoNodeAndTheRestFollowWhenCapacityAppears(t *testing.T) {
	c, d := newBurstCluster(t)
	c.startScheduler(withPlugins(basicConfig))
	c.addBurst(0, 50)
	c.wantFullNodes(d)

	// A report is known to be newer than a volume only from the next second on.
	time.Sleep(2 * time.Second)
	c.reportCSICapacity("node-0", 101)
	c.eventually("all are bound", func() bool { return c.countBound() == 50 })
	if used := d.usage(); used["node-0"] != 200 {
		t.Errorf("the nodes hold %v GiB, want 200 on node-0", used)
	}
}

func TestASchedulerRestartedMidBurstOvercommitsNothing(t *testing.T) {
	c, d := newBurstCluster(t)
	stop := c.startScheduler(withPlugins(basicConfig))
	// The next scheduler finds volumes that no report shows, and claims in flight.
	c.addBurst(0, 15)
	c.eventually("15 are bound", func() bool { return c.countBound() == 15 })
	d.set(func() { d.paused = true })
	c.addBurst(15, 30)
	c.eventually("30 claims have a node", func() bool { return c.countSelected() == 30 })
	stop()

	c.addBurst(30, 50)
	c.startScheduler(withPlugins(basicConfig))
	c.eventually("40 claims have a node", func() bool { return c.countSelected() >= 40 })
	d.set(func() { d.paused = false })
	c.wantFullNodes(d)
}

func (c *cluster) countSelected() int {
	claims := must(c.client.CoreV1().PersistentVolumeClaims(namespace).List(c.t.Context(), metav1.ListOptions{})).Items
	return len(slices.DeleteFunc(claims, func(claim v1.PersistentVolumeClaim) bool { return claim.Annotations[volume.AnnSelectedNode] == "" }))
}

func newOneNodeCluster(t *testing.T, freeGiB int) (*cluster, *driver) {
	c := newPluginCluster(t)
	c.addCSIClass()
	c.addNode("only", "a", 8)
	c.reportCSICapacity("only", freeGiB)
	return c, c.startDriver()
}

func TestAFailedBindFreesItsReservation(t *testing.T) {
	c, d := newOneNodeCluster(t, 100)
	d.set(func() { d.paused, d.failing["doomed"] = true, true })
	c.startScheduler(withPlugins(basicConfig))
	c.addPod("doomed", "db", c.claiming(csiClass, 60))
	c.eventually("its claim has a node", func() bool { return c.countSelected() == 1 })
	c.addPod("next", "db", c.claiming(csiClass, 60))
	c.waitForRefusal("next", tooSmall)

	d.set(func() { d.paused = false })
	c.wantNode("next", "only")
}

func TestAPodRefusedDuringAGracePeriodIsRetriedWhenItEnds(t *testing.T) {
	// The report of 40 already leaves out the first volume, but nothing says so.
	c, _ := newOneNodeCluster(t, 40)
	c.startScheduler(withPlugins(basicConfig, withArgs("local-storage", `{"gracePeriod":"8s"}`)))
	c.addPod("first", "db", c.claiming(csiClass, 30))
	c.eventually("its claim has a node", func() bool { return c.countSelected() == 1 })
	c.addPod("second", "db", c.claiming(csiClass, 30))
	c.waitForRefusal("second", tooSmall)
	c.wantNode("second", "only")
}
