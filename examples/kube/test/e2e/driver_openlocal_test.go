package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	openLocalDriver = "local.csi.aliyun.com"
	podAllocations  = "csi.aliyun.com/pod-pvc-migrate"
	pvAllocation    = "csi.aliyun.com/pv-allocated"
)

// openLocal is how open-local is installed. Its driver serves only the schedulers
// that it is told of, and each kind in its own way.
type openLocal struct {
	extenderSchedulers, frameworkSchedulers []string
	// ownExtender is set if open-local's extender runs, which the driver asks for a
	// volume group.
	ownExtender bool
	// controllerPaused keeps pools from being copied to the volumes.
	controllerPaused bool
}

func openLocalByTheManual() openLocal {
	return openLocal{
		extenderSchedulers:  strings.Split(fromManual(`--extender-scheduler-names=([\w,-]+)`), ","),
		frameworkSchedulers: strings.Split(fromManual(`--framework-scheduler-names=([\w,-]+)`), ","),
		ownExtender:         true,
	}
}

// createOpenLocalVolume returns the new volume's attributes.
func (d *driver) createOpenLocalVolume(ctx context.Context, claim *v1.PersistentVolumeClaim, class *storagev1.StorageClass) (map[string]string, error) {
	// In these tests a claim has the name of its pod.
	pod, err := d.c.client.CoreV1().Pods(claim.Namespace).Get(ctx, claim.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	attributes := maps.Clone(class.Parameters)
	switch scheduler := pod.Spec.SchedulerName; {
	case slices.Contains(d.openLocal.frameworkSchedulers, scheduler):
		return attributes, nil
	case !slices.Contains(d.openLocal.extenderSchedulers, scheduler):
		return nil, fmt.Errorf("the scheduler %s is unknown", scheduler)
	case attributes["vgName"] != "":
		return attributes, nil
	case !d.openLocal.ownExtender:
		return nil, errors.New("open-local's extender does not answer")
	default:
		attributes["vgName"] = "vg"
		return attributes, nil
	}
}

// An openLocalAllocation has the fields that open-local reads.
type openLocalAllocation struct {
	PVCName      string `json:"pvcName,omitempty"`
	PVCNameSpace string `json:"pvcNameSpace,omitempty"`
	VGName       string `json:"vgName"`
	DeviceName   string `json:"deviceName"`
	VolumeType   string `json:"volumeType"`
}

// copyAllocations plays open-local's controller, which copies each claim's pool from
// the pod to the volume. It leaves whatever fails to its next round.
func (d *driver) copyAllocations(ctx context.Context) {
	core := d.c.client.CoreV1()
	pods, err := core.Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil || d.openLocal.controllerPaused {
		return
	}
	for _, pod := range pods.Items {
		var annotation struct {
			Allocations map[string]openLocalAllocation `json:"pvcAllocates"`
		}
		if json.Unmarshal([]byte(pod.Annotations[podAllocations]), &annotation) != nil {
			continue
		}
		for _, a := range annotation.Allocations {
			pv, err := core.PersistentVolumes().Get(ctx, "pv-"+a.PVCName, metav1.GetOptions{})
			if err != nil || pv.Spec.ClaimRef.Namespace != a.PVCNameSpace || pv.Annotations[pvAllocation] != "" {
				continue
			}
			a.PVCName, a.PVCNameSpace = "", ""
			metav1.SetMetaDataAnnotation(&pv.ObjectMeta, pvAllocation, string(must(json.Marshal(a))))
			_, _ = core.PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{})
		}
	}
}

// mountedPool waits until open-local's node plugin could mount the claim's volume,
// which it can once the volume names a pool.
func (c *cluster) mountedPool(claim string) (pool string) {
	c.t.Helper()
	c.eventually("the volume of "+claim+" names its pool", func() bool {
		pv, err := c.client.CoreV1().PersistentVolumes().Get(c.t.Context(), "pv-"+claim, metav1.GetOptions{})
		if err != nil {
			return false
		}
		a := decode[openLocalAllocation]([]byte(pv.Annotations[pvAllocation]))
		pool = cmp.Or(a.VGName, a.DeviceName, pv.Spec.CSI.VolumeAttributes["vgName"])
		return pool != ""
	})
	return pool
}

func (d *driver) waitForRefusal(claim, text string) {
	d.c.t.Helper()
	d.c.eventually(fmt.Sprintf("the driver refuses claim %s with %q", claim, text), func() (refused bool) {
		d.set(func() { refused = strings.Contains(d.refusals[claim], text) })
		return refused
	})
}
