package dump

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/internal/admission"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// Redact returns copies of the objects for others to see. They lack what no answer reads:
// environment variables, commands, probes, most annotations, addresses, the names of Secrets and
// ConfigMaps, and containers' messages. Names, labels, images and the configuration of devices
// stay.
//
// A template keeps a digest of all that it lost, so that a manifest can still be compared with it.
// Someone who guesses all of the lost fields correctly can check the guess against the digest.
func Redact(objects cluster.Objects) cluster.Objects {
	objects.Others = nil // They matter only when they are applied.
	for _, list := range objectLists(reflect.ValueOf(&objects).Elem()) {
		copies := reflect.Zero(list.Type())
		for _, item := range list.Seq2() {
			if o, _ := reflect.TypeAssert[metav1.Object](item); !item.IsNil() {
				copies = reflect.Append(copies, reflect.ValueOf(redacted(o)))
			}
		}
		list.Set(copies)
	}
	return objects
}

func redacted(original metav1.Object) metav1.Object {
	own := renamed(original, original.GetName()) // a shallow copy
	redactMetadata(own)
	switch o := own.(type) {
	case *v1.Pod:
		o = admission.RedactPod(o)
		redactPodStatus(&o.Status)
		return o
	case *v1.PersistentVolume:
		return admission.RedactVolume(o)
	case *storagev1.StorageClass:
		return admission.RedactClass(o)
	case *appsv1.StatefulSet:
		o.Spec.VolumeClaimTemplates = admission.RedactClaimTemplates(o.Spec.VolumeClaimTemplates)
	case *batchv1.Job:
		o.Status.Conditions = slices.Clone(o.Status.Conditions)
		for i := range o.Status.Conditions {
			o.Status.Conditions[i].Message = ""
		}
	case *resourcev1.ResourceClaim:
		o.Status.Devices = slices.Clone(o.Status.Devices)
		for i := range o.Status.Devices {
			o.Status.Devices[i].Data, o.Status.Devices[i].NetworkData = nil, nil
		}
	case *v1.Node:
		return redactedNode(o.DeepCopy())
	case *v1.Service:
		o.Spec = v1.ServiceSpec{Type: o.Spec.Type, Selector: o.Spec.Selector, Ports: o.Spec.Ports, AllocateLoadBalancerNodePorts: o.Spec.AllocateLoadBalancerNodePorts}
		o.Status = v1.ServiceStatus{}
	case *storagev1.VolumeAttachment:
		o.Status = storagev1.VolumeAttachmentStatus{Attached: o.Status.Attached}
		if spec := o.Spec.Source.InlineVolumeSpec; spec != nil {
			o.Spec.Source.InlineVolumeSpec = &admission.RedactVolume(&v1.PersistentVolume{Spec: *spec}).Spec
		}
	case *storagev1.CSIStorageCapacity: // These say who reported it, and when.
		for _, entry := range original.GetManagedFields() {
			entry.FieldsV1 = nil
			o.ManagedFields = append(o.ManagedFields, entry)
		}
	case *appsv1.ControllerRevision:
		template := controllers.TemplateIn(o) // Any other data is dropped.
		if template != nil {
			template = admission.RedactTemplate(template)
		}
		o.Data = controllers.RevisionData(template)
	case *v1.ReplicationController:
		o.Spec.Template = o.Spec.Template.DeepCopy() // The original points to it too.
	case *batchv1.CronJob:
		redactMetadata(&o.Spec.JobTemplate)
	}
	if template := object.TemplateOf(own); template != nil {
		*template = *admission.RedactTemplate(template)
	}
	return own
}

func redactMetadata(o metav1.Object) {
	read, _ := admission.SplitAnnotations(o.GetAnnotations())
	o.SetAnnotations(read)
	o.SetManagedFields(nil)
	o.SetResourceVersion("")
}

func redactPodStatus(status *v1.PodStatus) {
	status.Message, status.HostIP, status.HostIPs, status.PodIP, status.PodIPs, status.EphemeralContainerStatuses = "", "", nil, "", nil, nil
	for i, c := range status.Conditions {
		if c.Type != v1.PodScheduled {
			status.Conditions[i].Message = ""
		}
	}
	for _, containers := range [][]v1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i := range containers {
			c := &containers[i]
			c.ContainerID, c.ImageID, c.LastTerminationState, c.VolumeMounts, c.User = "", "", v1.ContainerState{}, nil, nil
			if waiting := c.State.Waiting; waiting != nil {
				waiting.Message = ""
			}
			if ended := c.State.Terminated; ended != nil {
				ended.Message, ended.ContainerID = "", ""
			}
		}
	}
}

func redactedNode(node *v1.Node) *v1.Node {
	node.Spec = v1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints}
	node.Status.Addresses, node.Status.NodeInfo, node.Status.DaemonEndpoints = nil, v1.NodeSystemInfo{}, v1.NodeDaemonEndpoints{}
	for i := range node.Status.Conditions {
		node.Status.Conditions[i].Message = ""
	}
	return node
}
