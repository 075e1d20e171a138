package admission

import (
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// A countedKind is a kind of object that quotas count.
type countedKind struct {
	goType reflect.Type
	// resource is what follows "count/" in a quota.
	resource string
	appendIn func(list []state.Object, s *state.State, namespace string) []state.Object
}

func counted[O state.Object](resource string) countedKind {
	return countedKind{reflect.TypeFor[O](), resource, func(list []state.Object, s *state.State, namespace string) []state.Object {
		for _, o := range state.In[O](s, namespace) {
			list = append(list, o)
		}
		return list
	}}
}

var countedKinds = []countedKind{
	counted[*v1.PersistentVolumeClaim]("persistentvolumeclaims"),
	counted[*v1.Service]("services"),
	counted[*v1.ReplicationController]("replicationcontrollers"),
	counted[*v1.ResourceQuota]("resourcequotas"),
	counted[*v1.LimitRange]("limitranges"),
	counted[*appsv1.Deployment]("deployments.apps"),
	counted[*appsv1.ReplicaSet]("replicasets.apps"),
	counted[*appsv1.StatefulSet]("statefulsets.apps"),
	counted[*appsv1.DaemonSet]("daemonsets.apps"),
	counted[*appsv1.ControllerRevision]("controllerrevisions.apps"),
	counted[*batchv1.Job]("jobs.batch"),
	counted[*batchv1.CronJob]("cronjobs.batch"),
	counted[*policyv1.PodDisruptionBudget]("poddisruptionbudgets.policy"),
	counted[*storagev1.CSIStorageCapacity]("csistoragecapacities.storage.k8s.io"),
	counted[*resourcev1.ResourceClaim]("resourceclaims.resource.k8s.io"),
	counted[*resourcev1.ResourceClaimTemplate]("resourceclaimtemplates.resource.k8s.io"),
	counted[*unstructured.Unstructured](""),
}

// countedIn returns the objects of a namespace that a quota may count.
func countedIn(s *state.State, namespace string) (objects []state.Object) {
	// The order decides in which unit a sum is shown.
	for _, pod := range slices.SortedFunc(s.PodsIn(namespace), state.Compare) {
		objects = append(objects, asCounted(s, pod))
	}
	for _, kind := range countedKinds {
		objects = kind.appendIn(objects, s, namespace)
	}
	return objects
}

// resourceOf returns a name such as "deployments.apps", or "".
func resourceOf(o state.Object) string {
	if generic, ok := o.(*unstructured.Unstructured); ok {
		kind := generic.GroupVersionKind()
		return strings.TrimSuffix(plural(strings.ToLower(kind.Kind))+"."+kind.Group, ".")
	}
	for _, kind := range countedKinds {
		if kind.goType == reflect.TypeOf(o) {
			return kind.resource
		}
	}
	return ""
}

// plural follows English. The real name is in a custom kind's definition, which the
// input does not have.
func plural(kind string) string {
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(kind, ending) })
	}
	switch {
	case kind == "endpoints":
		return kind
	case endsIn("s", "x", "ch", "sh"):
		return kind + "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		return strings.TrimSuffix(kind, "y") + "ies"
	}
	return kind + "s"
}

// chargeFor returns what an object, which may be nil, takes of one resource of a
// quota, and whether that resource is about such objects at all.
func chargeFor(s *state.State, o state.Object, name v1.ResourceName) (amount resource.Quantity, counted bool) {
	switch o := o.(type) {
	case nil:
		return amount, false
	case *v1.Pod:
		return podCharge(o, name)
	case *v1.PersistentVolumeClaim:
		amount, counted = claimCharge(o, name)
	case *resourcev1.ResourceClaim:
		amount, counted = deviceCharge(s, o, name)
	case *v1.Service:
		amount, counted = serviceCharge(o, name)
	}
	if counted {
		return amount, true
	}
	kind, isCount := strings.CutPrefix(string(name), "count/")
	if (isCount || slices.Contains(countedWithoutPrefix, name)) && kind == resourceOf(o) {
		return count(1), true
	}
	return amount, false
}

var countedWithoutPrefix = []v1.ResourceName{
	v1.ResourceConfigMaps, v1.ResourcePersistentVolumeClaims, v1.ResourceQuotas, v1.ResourceReplicationControllers, v1.ResourceSecrets, v1.ResourceServices,
}

func podCharge(pod *v1.Pod, name v1.ResourceName) (amount resource.Quantity, counted bool) {
	requested, hasPrefix := cutPrefix(name, v1.DefaultResourceRequestsPrefix)
	limited, isLimit := cutPrefix(name, "limits.")
	switch {
	case name == "count/pods":
		return count(1), true
	case name == v1.ResourcePods:
		amount = count(1)
	case isLimit && usage.Basic(limited):
		amount = heldLimit(pod, limited)
	case usage.Basic(requested), isHugePages(requested), hasPrefix && isExtended(requested):
		amount = heldRequest(pod, requested)
	default:
		return amount, false
	}
	if podstate.Finished(pod) {
		return resource.Quantity{}, true
	}
	return amount, true
}

// isExtended includes the names under which a pod can ask for a DeviceClass.
func isExtended(name v1.ResourceName) bool {
	return usage.Extended(name) || strings.HasPrefix(string(name), "deviceclass.resource.kubernetes.io/")
}

func cutPrefix(name v1.ResourceName, prefix string) (v1.ResourceName, bool) {
	rest, found := strings.CutPrefix(string(name), prefix)
	return v1.ResourceName(rest), found
}

func heldRequest(pod *v1.Pod, name v1.ResourceName) resource.Quantity {
	amount, set := ofPodLevel(&pod.Spec, name, requests)
	if !set {
		amount = duringResize(pod, name,
			// A pod that was written by hand may lack the requests that its limits imply.
			func(r *v1.ResourceRequirements) v1.ResourceList {
				if _, set := r.Requests[name]; set {
					return r.Requests
				}
				return r.Limits
			},
			func(status *v1.ContainerStatus) v1.ResourceList { return status.AllocatedResources },
			func(status *v1.ContainerStatus) v1.ResourceList {
				if status.Resources != nil && status.Resources.Requests != nil {
					return status.Resources.Requests
				}
				return status.AllocatedResources
			})
	}
	return plus(amount, pod.Spec.Overhead[name])
}

func heldLimit(pod *v1.Pod, name v1.ResourceName) resource.Quantity {
	amount, set := ofPodLevel(&pod.Spec, name, limits)
	if !set {
		amount = duringResize(pod, name, limits, func(status *v1.ContainerStatus) v1.ResourceList {
			return ptr.Deref(status.Resources, v1.ResourceRequirements{}).Limits
		})
	}
	if amount.IsZero() {
		return amount // No limit stays no limit, whatever the overhead.
	}
	return plus(amount, pod.Spec.Overhead[name])
}

// duringResize returns the most that the containers have in the spec or at any stage
// that their statuses report. A spec that the node has refused does not count.
func duringResize(pod *v1.Pod, name v1.ResourceName, pick side, stages ...func(*v1.ContainerStatus) v1.ResourceList) resource.Quantity {
	infeasible := slices.ContainsFunc(pod.Status.Conditions, func(c v1.PodCondition) bool {
		return c.Type == v1.PodResizePending && c.Reason == v1.PodReasonInfeasible
	})
	wanted := func(c *v1.Container) v1.ResourceList {
		if infeasible {
			return nil
		}
		return pick(&c.Resources)
	}
	most, _ := peak(&pod.Spec, name, wanted)
	if len(pod.Status.ContainerStatuses)+len(pod.Status.InitContainerStatuses) == 0 {
		return most
	}
	for _, stage := range stages {
		reported, _ := peak(&pod.Spec, name, func(c *v1.Container) v1.ResourceList {
			for _, statuses := range [...][]v1.ContainerStatus{pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses} {
				for i := range statuses {
					if statuses[i].Name == c.Name && stage(&statuses[i]) != nil {
						return stage(&statuses[i])
					}
				}
			}
			return wanted(c)
		})
		most = larger(most, reported)
	}
	return most
}

func claimCharge(claim *v1.PersistentVolumeClaim, name v1.ResourceName) (amount resource.Quantity, counted bool) {
	class, rest, perClass := strings.Cut(string(name), ".storageclass.storage.k8s.io/")
	if perClass {
		name = v1.ResourceName(rest)
	}
	switch {
	case name != v1.ResourcePersistentVolumeClaims && name != v1.ResourceRequestsStorage:
		return amount, false
	case perClass && class != claims.ClassName(claim):
		return amount, true
	case name == v1.ResourcePersistentVolumeClaims:
		return count(1), true
	}
	amount = rounded(larger(claim.Spec.Resources.Requests[v1.ResourceStorage], claim.Status.AllocatedResources[v1.ResourceStorage]))
	amount.RoundUp(0)
	return amount, true
}

func serviceCharge(service *v1.Service, name v1.ResourceName) (amount resource.Quantity, counted bool) {
	balanced := service.Spec.Type == v1.ServiceTypeLoadBalancer
	n := 0
	switch {
	case name == v1.ResourceServicesLoadBalancers && balanced:
		n = 1
	case name == v1.ResourceServicesNodePorts && (balanced || service.Spec.Type == v1.ServiceTypeNodePort):
		for _, port := range service.Spec.Ports {
			if !balanced || port.NodePort != 0 || ptr.Deref(service.Spec.AllocateLoadBalancerNodePorts, true) {
				n++
			}
		}
	}
	return count(n), name == v1.ResourceServicesLoadBalancers || name == v1.ResourceServicesNodePorts
}
