// Package kinds has one row for each kind of object that the library reads. The
// readers, the kubectl command that makes a dump and the list calls to a live
// cluster all follow from these rows.
//
// To add a kind, add its row, and a field to cluster.Objects whose Go type has the
// kind's name.
package kinds

import (
	"cmp"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Kind is one row.
type Kind struct {
	// Name is as in "Pod". It is also the name of the kind's Go type.
	Name           string
	Group, Version string
	// Resource is the plural in the API's paths. It is empty if the kind cannot be listed.
	Resource string
	// ShortName, unless empty, is what kubectl takes in place of Resource.
	ShortName  string
	Namespaced bool
	Listing    Listing
}

// A Listing says when to ask a cluster for all objects of a kind.
type Listing int

const (
	// Always is for the kinds that every cluster serves.
	Always Listing = iota
	// IfServed is for custom resources and for APIs that a cluster may lack. One such
	// kind in a kubectl command makes the whole command fail there.
	IfServed
	// Never is for what cannot be listed, or is mostly of no use, as ConfigMaps are.
	Never
)

const namespaced, clusterScoped = true, false

var rows = []Kind{
	{"Node", "", "v1", "nodes", "", clusterScoped, Always},
	{"Pod", "", "v1", "pods", "", namespaced, Always},
	{"Namespace", "", "v1", "namespaces", "", clusterScoped, Always},
	{"Service", "", "v1", "services", "", namespaced, Always},
	{"ConfigMap", "", "v1", "configmaps", "", namespaced, Never},
	{"KubeSchedulerConfiguration", "kubescheduler.config.k8s.io", "v1", "", "", clusterScoped, Never},

	{"ReplicationController", "", "v1", "replicationcontrollers", "rc", namespaced, Always},
	{"ReplicaSet", "apps", "v1", "replicasets", "rs", namespaced, Always},
	{"StatefulSet", "apps", "v1", "statefulsets", "sts", namespaced, Always},
	{"Deployment", "apps", "v1", "deployments", "deploy", namespaced, Always},
	{"DaemonSet", "apps", "v1", "daemonsets", "ds", namespaced, Always},
	{"ControllerRevision", "apps", "v1", "controllerrevisions", "", namespaced, Always},
	{"Job", "batch", "v1", "jobs", "", namespaced, Always},
	{"CronJob", "batch", "v1", "cronjobs", "", namespaced, Always},
	{"Scale", "autoscaling", "v1", "", "", namespaced, Never},
	{"PodDisruptionBudget", "policy", "v1", "poddisruptionbudgets", "pdb", namespaced, Always},

	{"PodGroup", "scheduling.k8s.io", "v1beta1", "podgroups", "", namespaced, IfServed},
	{"PodGroup", "scheduling.x-k8s.io", "v1alpha1", "podgroups", "", namespaced, IfServed},
	{"PodGroup", "scheduling.volcano.sh", "v1beta1", "podgroups", "", namespaced, IfServed},

	{"PriorityClass", "scheduling.k8s.io", "v1", "priorityclasses", "", clusterScoped, Always},
	{"LimitRange", "", "v1", "limitranges", "", namespaced, Always},
	{"ResourceQuota", "", "v1", "resourcequotas", "", namespaced, Always},
	{"RuntimeClass", "node.k8s.io", "v1", "runtimeclasses", "", clusterScoped, Always},

	{"DeviceClass", "resource.k8s.io", "v1", "deviceclasses", "", clusterScoped, IfServed},
	{"ResourceSlice", "resource.k8s.io", "v1", "resourceslices", "", clusterScoped, IfServed},
	{"ResourceClaim", "resource.k8s.io", "v1", "resourceclaims", "", namespaced, IfServed},
	{"ResourceClaimTemplate", "resource.k8s.io", "v1", "resourceclaimtemplates", "", namespaced, IfServed},
	{"DeviceTaintRule", "resource.k8s.io", "v1", "devicetaintrules", "", clusterScoped, IfServed},

	{"PersistentVolumeClaim", "", "v1", "persistentvolumeclaims", "pvc", namespaced, Always},
	{"PersistentVolume", "", "v1", "persistentvolumes", "pv", clusterScoped, Always},
	{"StorageClass", "storage.k8s.io", "v1", "storageclasses", "sc", clusterScoped, Always},
	{"CSIDriver", "storage.k8s.io", "v1", "csidrivers", "", clusterScoped, Always},
	{"CSIStorageCapacity", "storage.k8s.io", "v1", "csistoragecapacities", "", namespaced, Always},
	{"CSINode", "storage.k8s.io", "v1", "csinodes", "", clusterScoped, Always},
	{"VolumeAttachment", "storage.k8s.io", "v1", "volumeattachments", "", clusterScoped, Always},
	{"VolumeSnapshot", "snapshot.storage.k8s.io", "v1", "volumesnapshots", "", namespaced, IfServed},
	{"VolumeSnapshotClass", "snapshot.storage.k8s.io", "v1", "volumesnapshotclasses", "", clusterScoped, IfServed},

	{"LogicVolume", "carina.storage.io", "v1", "logicvolumes", "", clusterScoped, IfServed},
	{"NodeStorageResource", "carina.storage.io", "v1beta1", "nodestorageresources", "", clusterScoped, IfServed},
	{"NodeLocalStorage", "csi.aliyun.com", "v1alpha1", "nodelocalstorages", "", clusterScoped, IfServed},

	{"ObservabilityIndicant", "arbiter.k8s.com.cn", "v1alpha1", "observabilityindicants", "", namespaced, IfServed},
	{"Scheduler", "arbiter.k8s.com.cn", "v1alpha1", "schedulers", "", namespaced, IfServed},
	{"Score", "arbiter.k8s.com.cn", "v1alpha1", "scores", "", namespaced, IfServed},
}

// All yields every row.
func All() iter.Seq[Kind] { return slices.Values(rows) }

// Named returns the row of a kind such as "Pod".
func Named(name string) (Kind, bool) {
	i := slices.IndexFunc(rows, func(k Kind) bool { return k.Name == name })
	if i < 0 {
		return Kind{}, false
	}
	return rows[i], true
}

// Has reports whether there is a row for this kind in this API group. One Go type may
// stand for kinds of several groups.
func Has(group, name string) bool {
	return slices.ContainsFunc(rows, func(k Kind) bool { return k.Name == name && k.Group == group })
}

// APIVersion returns a text such as "apps/v1".
func (k Kind) APIVersion() string { return k.GroupVersionResource().GroupVersion().String() }

// GroupVersionResource returns what a client lists.
func (k Kind) GroupVersionResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: k.Version, Resource: k.Resource}
}

// KubectlNames returns what to give "kubectl get" for the kinds that every cluster serves.
func KubectlNames() (names []string) {
	for k := range All() {
		if k.Listing == Always {
			names = append(names, cmp.Or(k.ShortName, k.Resource))
		}
	}
	return names
}
