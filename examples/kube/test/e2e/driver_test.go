package e2e

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-helpers/storage/volume"
)

const (
	csiClass  = "lvm"
	csiDriver = "lvm.example.com"
)

// A driver plays provisioner and volume controller for every class. It never
// refuses for lack of space, so its books show what the scheduler promised.
type driver struct {
	c *cluster

	mu     sync.Mutex
	paused bool
	// failing names the claims that it hands back to the scheduler.
	failing map[string]bool
	used    map[string]int // GiB by node
	// openLocal are the settings of that driver, for the claims of its classes.
	openLocal openLocal
	// refusals are the latest errors of provisioning, by claim.
	refusals map[string]string
}

func (c *cluster) startDriver() *driver {
	d := &driver{c: c, failing: map[string]bool{}, used: map[string]int{}, refusals: map[string]string{}, openLocal: openLocalByTheManual()}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, d.provisionAll, 50*time.Millisecond) })
	c.t.Cleanup(func() { cancel(); running.Wait() })
	return d
}

func (d *driver) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *driver) usage() (used map[string]int) {
	d.set(func() { used = maps.Clone(d.used) })
	return used
}

// provisionAll leaves whatever fails to its next round.
func (d *driver) provisionAll(ctx context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	claims := d.c.client.CoreV1().PersistentVolumeClaims(namespace)
	list, err := claims.List(ctx, metav1.ListOptions{})
	if err != nil || d.paused {
		return
	}
	for _, claim := range list.Items {
		node := claim.Annotations[volume.AnnSelectedNode]
		var err error
		switch {
		case node == "" || claim.Status.Phase == v1.ClaimBound:
		case d.failing[claim.Name]:
			delete(claim.Annotations, volume.AnnSelectedNode)
			_, err = claims.Update(ctx, &claim, metav1.UpdateOptions{})
		default:
			err = d.provision(ctx, &claim, node)
		}
		if err != nil && ctx.Err() == nil && d.refusals[claim.Name] != err.Error() {
			d.refusals[claim.Name] = err.Error()
			d.c.t.Logf("driver: claim %s: %v", claim.Name, err)
		}
	}
	d.copyAllocations(ctx)
}

func (d *driver) provision(ctx context.Context, claim *v1.PersistentVolumeClaim, node string) error {
	class, err := d.c.client.StorageV1().StorageClasses().Get(ctx, *claim.Spec.StorageClassName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	attributes := class.Parameters
	if class.Provisioner == openLocalDriver {
		attributes, err = d.createOpenLocalVolume(ctx, claim, class)
		if err != nil {
			return err
		}
	}
	onNode := v1.NodeSelectorRequirement{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{node}}
	pv := &v1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pv-" + claim.Name}, Spec: v1.PersistentVolumeSpec{
		Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: class.Name,
		ClaimRef:               &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: claim.Name, VolumeAttributes: attributes}},
		NodeAffinity:           &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{onNode}}}}},
	}}
	if _, err := d.c.client.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{}); err == nil {
		d.used[node] += int(pv.Spec.Capacity.Storage().Value() >> 30)
	} else if !apierrors.IsAlreadyExists(err) {
		return err
	}
	claims := d.c.client.CoreV1().PersistentVolumeClaims(namespace)
	claim.Spec.VolumeName, claim.Annotations[volume.AnnBindCompleted] = pv.Name, "yes"
	claim, err = claims.Update(ctx, claim, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	claim.Status = v1.PersistentVolumeClaimStatus{Phase: v1.ClaimBound, Capacity: pv.Spec.Capacity}
	_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

// addClass adds a class that binds at the first consumer. parameters is YAML.
func (c *cluster) addClass(name, provisioner, parameters string) {
	c.apply(fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s},
		provisioner: %s, volumeBindingMode: WaitForFirstConsumer, parameters: %s}`, name, provisioner, parameters))
}

// addCSIClass adds csiClass, whose driver publishes its capacity.
func (c *cluster) addCSIClass() {
	c.addClass(csiClass, csiDriver, "{}")
	c.apply(fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: %s}, spec: {storageCapacity: true}}", csiDriver))
}

func (c *cluster) reportCSICapacity(node string, freeGiB int) {
	c.apply(fmt.Sprintf(`{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: %[1]s, namespace: kube-system},
		storageClassName: %[2]s, capacity: %[3]dGi, nodeTopology: {matchLabels: {kubernetes.io/hostname: %[1]s}}}`, node, csiClass, freeGiB))
}

// reportVolumeGroup is open-local's report of one volume group named vg.
func (c *cluster) reportVolumeGroup(node string, gibibytes int) {
	c.apply(fmt.Sprintf(`{apiVersion: csi.aliyun.com/v1alpha1, kind: NodeLocalStorage, metadata: {name: %s}, status: {
		filteredStorageInfo: {volumeGroups: [vg]}, nodeStorageInfo: {volumeGroups: [{name: vg, allocatable: %d}]}}}`, node, gibibytes<<30))
}
