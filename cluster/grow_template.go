package cluster

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// A template is a node, with all that each copy of it gets.
type template struct {
	node *v1.Node
	// residents are the node's static pods, and its pods of DaemonSets that the
	// snapshot lacks. daemons are a pod for each DaemonSet that it has.
	residents, daemons []*v1.Pod
	capacities         []*storagev1.CSIStorageCapacity
	// topologyKeys are those of the node's CSI drivers.
	topologyKeys []string
	// next is the lowest number that a copy's name may have.
	next int
}

func (s *Snapshot) newTemplate(node *v1.Node) *template {
	t := &template{node: node, next: 1}
	for _, set := range slices.SortedFunc(all[*appsv1.DaemonSet](s), compareObjects) {
		t.daemons = append(t.daemons, s.daemonTemplate(daemonSetController(set)))
	}
	for _, pod := range s.PodsOn(node.Name) {
		w := s.WorkloadOf(pod)
		unlisted := w.Kind == kindDaemonSet && get[*appsv1.DaemonSet](s, w.Namespace, w.Name) == nil
		if (unlisted || isMirror(pod)) && !podstate.Finished(pod) && !podstate.Terminating(pod) {
			t.residents = append(t.residents, pod)
		}
	}
	if csiNode := get[*storagev1.CSINode](s, "", node.Name); csiNode != nil {
		for _, driver := range csiNode.Spec.Drivers {
			t.topologyKeys = append(t.topologyKeys, driver.TopologyKeys...)
		}
	}
	for capacity := range all[*storagev1.CSIStorageCapacity](s) {
		// A report on a whole zone covers the copies as it is.
		if sel, _ := selector.Parse(capacity.NodeTopology); sel.Matches(node.Labels) && !sel.Matches(t.renamed(node.Labels, "")) {
			t.capacities = append(t.capacities, capacity)
		}
	}
	return t
}

// nextCopy returns a new node with its pods and storage objects.
func (t *template) nextCopy(s *Snapshot) Objects {
	nameOf := func(n int) string { return fmt.Sprintf("%s-copy-%d", t.node.Name, n) }
	for s.Node(nameOf(t.next)) != nil {
		t.next++
	}
	node := t.copyNode(nameOf(t.next))
	copied := t.copyStorage(s, node.Name)
	copied.Nodes = []*v1.Node{node}
	for _, pod := range t.daemons {
		if daemonRunsOn(pod, node) {
			copied.Pods = append(copied.Pods, boundTo(daemonFor(pod, pod.OwnerReferences[0].Name, node.Name), node.Name))
		}
	}
	for _, pod := range t.residents {
		pod = boundTo(daemonFor(pod, pod.Name, node.Name), node.Name)
		pod.UID = successorUID(pod)
		copied.Pods = append(copied.Pods, pod)
	}
	return copied
}

// passingTaints tell of a node's state, not of its kind.
var passingTaints = []string{
	v1.TaintNodeUnschedulable, v1.TaintNodeNotReady, v1.TaintNodeUnreachable, v1.TaintNodeNetworkUnavailable, v1.TaintNodeOutOfService,
	v1.TaintNodeMemoryPressure, v1.TaintNodeDiskPressure, v1.TaintNodePIDPressure,
	"node.cloudprovider.kubernetes.io/uninitialized", "node.cloudprovider.kubernetes.io/shutdown",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler", "karpenter.sh/disrupted",
}

func (t *template) copyNode(name string) *v1.Node {
	node := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: t.renamed(t.node.Labels, name), Annotations: t.node.Annotations},
		Status:     v1.NodeStatus{Capacity: t.node.Status.Capacity, Allocatable: t.node.Status.Allocatable},
	}
	node.Labels = withDefaults(node.Labels, map[string]string{v1.LabelHostname: name})
	node.Spec.Taints = slices.DeleteFunc(slices.Clone(t.node.Spec.Taints), func(taint v1.Taint) bool { return slices.Contains(passingTaints, taint.Key) })
	return node
}

// namesTheNode reports whether a label is the template's own, which a copy must not
// share. The value alone cannot tell, since a template may be named after its pool or
// instance type. Local storage drivers have keys such as openebs.io/nodename.
func (t *template) namesTheNode(key, value string) bool {
	isName := value != "" && (value == t.node.Name || value == t.node.Labels[v1.LabelHostname])
	return isName && (nodeNameKey.MatchString(key) || slices.Contains(t.topologyKeys, key))
}

var nodeNameKey = regexp.MustCompile(`(?i)(node|host)[-_.]?(name|id)?$`)

func (t *template) renamed(labels map[string]string, name string) map[string]string {
	labels = maps.Clone(labels)
	for key, value := range labels {
		if t.namesTheNode(key, value) {
			labels[key] = name
		}
	}
	return labels
}

func (t *template) copyStorage(s *Snapshot, name string) (copied Objects) {
	meta := metav1.ObjectMeta{Name: name}
	if o := get[*storagev1.CSINode](s, "", t.node.Name); o != nil {
		copied.CSINodes = []*storagev1.CSINode{{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: o.Annotations}, Spec: o.Spec}}
	}
	if o := get[*localstorage.NodeStorageResource](s, "", t.node.Name); o != nil {
		copied.NodeStorageResources = []*localstorage.NodeStorageResource{{TypeMeta: o.TypeMeta, ObjectMeta: meta, Status: o.Status}}
	}
	if o := get[*priorities.NodeLocalStorage](s, "", t.node.Name); o != nil {
		copied.NodeLocalStorages = []*priorities.NodeLocalStorage{{TypeMeta: o.TypeMeta, ObjectMeta: meta, Spec: o.Spec, Status: o.Status}}
	}
	for _, capacity := range t.capacities {
		capacity = capacity.DeepCopy()
		capacity.Name, capacity.UID = capacity.Name+"-"+name, ""
		capacity.NodeTopology.MatchLabels = t.renamed(capacity.NodeTopology.MatchLabels, name)
		for _, r := range capacity.NodeTopology.MatchExpressions {
			if i := slices.IndexFunc(r.Values, func(value string) bool { return t.namesTheNode(r.Key, value) }); i >= 0 {
				r.Values[i] = name
			}
		}
		copied.CSIStorageCapacities = append(copied.CSIStorageCapacities, capacity)
	}
	return copied
}

// successorUID tells a copy from the pod that it was made from. It also keeps the
// copy of a cluster's pod from being admitted again, as a manifest would be.
func successorUID(pod *v1.Pod) types.UID { return pod.UID + "+" + types.UID(pod.Name) }
