package manifest

import (
	"iter"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

type kind struct {
	group, version string
	namespaced     bool
}

// kinds lists what the policies read. A Go type stands for the kind of its own
// name.
var kinds = map[string]kind{
	"ConfigMap":                  {"", "v1", true},
	"LimitRange":                 {"", "v1", true},
	"Namespace":                  {"", "v1", false},
	"Node":                       {"", "v1", false},
	"PersistentVolume":           {"", "v1", false},
	"PersistentVolumeClaim":      {"", "v1", true},
	"Pod":                        {"", "v1", true},
	"ReplicationController":      {"", "v1", true},
	"ResourceQuota":              {"", "v1", true},
	"Service":                    {"", "v1", true},
	"ControllerRevision":         {"apps", "v1", true},
	"DaemonSet":                  {"apps", "v1", true},
	"Deployment":                 {"apps", "v1", true},
	"ReplicaSet":                 {"apps", "v1", true},
	"StatefulSet":                {"apps", "v1", true},
	"Scale":                      {"autoscaling", "v1", true},
	"CronJob":                    {"batch", "v1", true},
	"Job":                        {"batch", "v1", true},
	"RuntimeClass":               {"node.k8s.io", "v1", false},
	"DeviceClass":                {"resource.k8s.io", "v1", false},
	"PodDisruptionBudget":        {"policy", "v1", true},
	"PriorityClass":              {"scheduling.k8s.io", "v1", false},
	"CSIDriver":                  {"storage.k8s.io", "v1", false},
	"CSINode":                    {"storage.k8s.io", "v1", false},
	"VolumeAttachment":           {"storage.k8s.io", "v1", false},
	"CSIStorageCapacity":         {"storage.k8s.io", "v1", true},
	"StorageClass":               {"storage.k8s.io", "v1", false},
	"VolumeSnapshot":             {"snapshot.storage.k8s.io", "v1", true},
	"VolumeSnapshotClass":        {"snapshot.storage.k8s.io", "v1", false},
	"KubeSchedulerConfiguration": {"kubescheduler.config.k8s.io", "v1", false},
	"LogicVolume":                {"carina.storage.io", "v1", false},
	"NodeStorageResource":        {"carina.storage.io", "v1beta1", false},
	"NodeLocalStorage":           {"csi.aliyun.com", "v1alpha1", false},
	"ObservabilityIndicant":      {"arbiter.k8s.com.cn", "v1alpha1", true},
	"Scheduler":                  {"arbiter.k8s.com.cn", "v1alpha1", true},
	"Score":                      {"arbiter.k8s.com.cn", "v1alpha1", true},
}

// Kinds yields the group and name of every kind that a policy reads, and whether
// its objects live in a namespace.
func Kinds() iter.Seq2[schema.GroupKind, bool] {
	return func(yield func(schema.GroupKind, bool) bool) {
		for name, k := range kinds {
			if !yield(schema.GroupKind{Group: k.group, Kind: name}, k.namespaced) {
				return
			}
		}
	}
}

func (k kind) apiVersion() string {
	return schema.GroupVersion{Group: k.group, Version: k.version}.String()
}

// objectFields yields the fields of a struct that are slices of pointers to a
// known kind, each with the kind's name.
func objectFields(objects reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for field, value := range objects.Fields() {
			if field.Type.Kind() != reflect.Slice || field.Type.Elem().Kind() != reflect.Pointer {
				continue
			}
			name := field.Type.Elem().Elem().Name()
			if _, known := kinds[name]; known && !yield(name, value) {
				return
			}
		}
	}
}
