package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	"github.com/schedpolicy/schedpolicy/cluster/podgroup"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// Objects is what a snapshot is made of. Give what you have: only Nodes and Pods
// matter to every decision, and [Decision.NotChecked] usually says when a pod refers to an absent kind.
//
// The objects are neither copied nor changed, and the caller must not change them
// afterwards. Nil entries are skipped, and of two with one namespace and name the
// last wins.
type Objects struct {
	Nodes []*v1.Node
	Pods  []*v1.Pod
	// Namespaces matter to the namespace selectors of pod affinity.
	Namespaces []*v1.Namespace

	// A pod without spread constraints is spread by its Services and its controller.
	Services               []*v1.Service
	ReplicationControllers []*v1.ReplicationController
	ReplicaSets            []*appsv1.ReplicaSet
	StatefulSets           []*appsv1.StatefulSet
	Deployments            []*appsv1.Deployment
	DaemonSets             []*appsv1.DaemonSet
	Jobs                   []*batchv1.Job
	CronJobs               []*batchv1.CronJob
	// ControllerRevisions hold the earlier templates of StatefulSets and DaemonSets.
	ControllerRevisions []*appsv1.ControllerRevision

	// PodGroups are those of Kubernetes, of coscheduling and of Volcano.
	PodGroups []*podgroup.PodGroup

	Budgets []*policyv1.PodDisruptionBudget
	// Scales are the scale subresources of custom controllers. A Scale does not
	// name its controller's kind, so its UID is part of its identity.
	Scales []*autoscalingv1.Scale

	// Admission reads these when an object is created.
	ResourceQuotas  []*v1.ResourceQuota
	PriorityClasses []*schedulingv1.PriorityClass
	LimitRanges     []*v1.LimitRange
	RuntimeClasses  []*nodev1.RuntimeClass

	// These matter to pods with device claims, or with extended resources that a class backs.
	DeviceClasses          []*resourcev1.DeviceClass
	ResourceSlices         []*resourcev1.ResourceSlice
	ResourceClaims         []*resourcev1.ResourceClaim
	ResourceClaimTemplates []*resourcev1.ResourceClaimTemplate
	DeviceTaintRules       []*devicefit.DeviceTaintRule

	PersistentVolumeClaims []*v1.PersistentVolumeClaim
	PersistentVolumes      []*v1.PersistentVolume
	StorageClasses         []*storagev1.StorageClass
	CSIDrivers             []*storagev1.CSIDriver
	CSIStorageCapacities   []*storagev1.CSIStorageCapacity
	CSINodes               []*storagev1.CSINode
	VolumeAttachments      []*storagev1.VolumeAttachment

	// StorageDrivers are the [localstorage.Objects.Drivers], by provisioner.
	StorageDrivers map[string]localstorage.Driver

	// These are Carina's. CarinaConfig, unless nil, replaces the snapshot's in
	// With, and is removed by Without.
	NodeStorageResources []*localstorage.NodeStorageResource
	LogicVolumes         []*localstorage.LogicVolume
	CarinaConfig         *localstorage.Config

	// These matter only to open-local.
	NodeLocalStorages     []*priorities.NodeLocalStorage
	VolumeSnapshots       []*priorities.VolumeSnapshot
	VolumeSnapshotClasses []*priorities.VolumeSnapshotClass

	// Others are manifests of any other kind. They matter only when they are applied: a
	// quota may count them, and one that may make pods leaves the verdict unknown.
	Others []*unstructured.Unstructured

	// Doubts come from whatever read the objects.
	Doubts Doubts
}
