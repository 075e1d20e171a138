// Package storagekit is what the two storage test kits share: generators of
// claims and volumes, laws about reservations, and a simulated burst of pods.
package storagekit

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// Namespace holds every pod and claim that is drawn.
const Namespace = "prod"

// Now is the present of every scenario.
func Now() time.Time { return time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC) }

// Moment draws a time within the default grace period, or before it.
func Moment(t *rapid.T, label string) metav1.Time {
	return metav1.NewTime(Now().Add(-draw.Pick(t, label, time.Hour, 10*time.Second, time.Minute, 2*time.Minute)))
}

// Room draws the GiB in a pool, which is a few times what a claim asks for.
func Room(t *rapid.T) int64 { return draw.Pick[int64](t, "room", 10, 20, 12, 30, 6, 0) }

// Bytes returns a size as a quantity.
func Bytes(size int64) resource.Quantity { return *resource.NewQuantity(size, resource.BinarySI) }

// Nodes draws up to four nodes in two zones.
func Nodes(t *rapid.T) []*v1.Node {
	nodes := draw.Named(t, "n", 1, 4, func(t *rapid.T) *v1.Node {
		return &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1.LabelTopologyZone: draw.Pick(t, "zone", "a", "b")}}}
	})
	for _, node := range nodes {
		node.Labels[v1.LabelHostname] = node.Name
	}
	return nodes
}

// Class returns a class that waits for its first consumer.
func Class(provisioner string, parameters map[string]string) *storagev1.StorageClass {
	return &storagev1.StorageClass{Provisioner: provisioner, Parameters: parameters, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
}

// Claims draws pending claims of 2 to 7 GiB, some a byte more.
func Claims(t *rapid.T, prefix string, atLeast, atMost int, classes []*storagev1.StorageClass) []*v1.PersistentVolumeClaim {
	return draw.Named(t, prefix, atLeast, atMost, func(t *rapid.T) *v1.PersistentVolumeClaim {
		size := rapid.Int64Range(2, 7).Draw(t, "GiB")*amount.GiB + draw.Pick[int64](t, "extra", 0, 0, 0, 1)
		return &v1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Namespace: Namespace},
			Spec: v1.PersistentVolumeClaimSpec{
				StorageClassName: &draw.Pick(t, "class", classes...).Name,
				Resources:        v1.VolumeResourceRequirements{Requests: v1.ResourceList{v1.ResourceStorage: Bytes(size)}},
			},
			Status: v1.PersistentVolumeClaimStatus{Phase: v1.ClaimPending},
		}
	})
}

// Pod draws a pod and its pending claims. It may mount one twice, and one may be
// a generic ephemeral volume.
func Pod(t *rapid.T, classes []*storagev1.StorageClass) (*v1.Pod, []*v1.PersistentVolumeClaim) {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "incoming"}}
	claims := Claims(t, "data", draw.Pick(t, "at least", 1, 1, 2, 0), 3, classes)
	for _, claim := range claims {
		if draw.OneIn(t, "ephemeral", 6) {
			template := &v1.PersistentVolumeClaimTemplate{Spec: claim.Spec}
			pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: claim.Name, VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{VolumeClaimTemplate: template}}})
			claim.Name = pod.Name + "-" + claim.Name
			continue
		}
		for range draw.Pick(t, "mounts", 1, 1, 1, 2) {
			Mount(pod, claim.Name)
		}
	}
	return pod, claims
}

// Mount gives the pod a volume for the claim.
func Mount(pod *v1.Pod, claim string) {
	source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: fmt.Sprint("v", len(pod.Spec.Volumes)), VolumeSource: source})
}

// Select annotates the claim as a scheduler does.
func Select(claim *v1.PersistentVolumeClaim, node string) {
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, claims.SelectedNodeAnnotation, node)
}

// Bind marks the claim as bound to the volume that [Provision] makes for it.
func Bind(claim *v1.PersistentVolumeClaim) {
	claim.Spec.VolumeName = "pv-" + claim.Name
	claim.Status = v1.PersistentVolumeClaimStatus{Phase: v1.ClaimBound, Capacity: claim.Spec.Resources.Requests}
}

// Provision returns a volume for the claim on the node. Its driver and attributes
// are for the caller to fill in.
func Provision(claim *v1.PersistentVolumeClaim, node string, created metav1.Time) *v1.PersistentVolume {
	onNode := v1.NodeSelectorRequirement{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: []string{node}}
	return &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pv-" + claim.Name, CreationTimestamp: created},
		Spec: v1.PersistentVolumeSpec{
			Capacity:               claim.Spec.Resources.Requests,
			StorageClassName:       claims.ClassName(claim),
			ClaimRef:               &v1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
			PersistentVolumeSource: v1.PersistentVolumeSource{CSI: &v1.CSIPersistentVolumeSource{}},
			NodeAffinity: &v1.VolumeNodeAffinity{Required: &v1.NodeSelector{
				NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchExpressions: []v1.NodeSelectorRequirement{onNode}}},
			}},
		},
		Status: v1.PersistentVolumeStatus{Phase: v1.VolumeBound},
	}
}

// Advance takes a pending claim some way towards having a volume on the node, and
// returns that volume if it exists.
func Advance(t *rapid.T, claim *v1.PersistentVolumeClaim, node string) *v1.PersistentVolume {
	stage := draw.Pick(t, "stage", "selected", "bound", "bound", "provisioned", "bound unannotated")
	if stage != "bound unannotated" {
		Select(claim, node)
	}
	if stage == "selected" {
		return nil
	}
	if stage != "provisioned" {
		Bind(claim)
	}
	return Provision(claim, node, Moment(t, "created"))
}
