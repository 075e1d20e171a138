package volumes

import (
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// NewCSINode returns a function that makes the CSINode of a new node like the template.
// A template that has none, such as one written by hand, gets the drivers of the cluster's
// nodes, each with the lowest limit on volumes that it has on a node of the same instance
// type, or else on any.
func NewCSINode(s *state.State, template *v1.Node) func(name string) []state.Object {
	model := state.Get[*storagev1.CSINode](s, "", template.Name)
	if model == nil && s.Node(template.Name) == nil {
		model = likelyCSINode(s, template)
	}
	return func(name string) []state.Object {
		if model == nil {
			return nil
		}
		return []state.Object{&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: model.Annotations}, Spec: model.Spec}}
	}
}

// likelyCSINode returns nil if the cluster has no CSINodes.
func likelyCSINode(s *state.State, template *v1.Node) *storagev1.CSINode {
	all := state.In[*storagev1.CSINode](s, "")
	alike := slices.DeleteFunc(slices.Clone(all), func(csiNode *storagev1.CSINode) bool {
		node, instanceType := s.Node(csiNode.Name), template.Labels[v1.LabelInstanceTypeStable]
		return node == nil || instanceType == "" || node.Labels[v1.LabelInstanceTypeStable] != instanceType
	})
	if len(alike) > 0 {
		all = alike
	}
	if len(all) == 0 {
		return nil
	}
	limitOf := func(d *storagev1.CSINodeDriver) int32 {
		return ptr.Deref(ptr.Deref(d.Allocatable, storagev1.VolumeNodeResources{}).Count, math.MaxInt32)
	}
	likely := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Annotations: all[0].Annotations}}
	for _, csiNode := range all {
		for _, driver := range csiNode.Spec.Drivers {
			if known := driverOn(likely, driver.Name); known == nil {
				likely.Spec.Drivers = append(likely.Spec.Drivers, driver)
			} else if limitOf(&driver) < limitOf(known) {
				*known = driver
			}
		}
	}
	return likely
}

// EmptyCapacities returns a function that makes the reports of free space for a new node
// like the template. Its disks are empty, so each report has the template's free space and
// that of the template's volumes. relabel puts a node's name in the labels that have the template's.
func EmptyCapacities(s *state.State, template *v1.Node, relabel func(labels map[string]string, name string) map[string]string) func(name string) []state.Object {
	var own []*storagev1.CSIStorageCapacity
	for capacity := range state.All[*storagev1.CSIStorageCapacity](s) {
		// A report on a whole zone covers the new nodes as it is.
		if sel, _ := selector.Parse(capacity.NodeTopology); sel.Matches(template.Labels) && !sel.Matches(relabel(template.Labels, "")) {
			own = append(own, emptied(s, capacity, template, relabel))
		}
	}
	slices.SortFunc(own, state.Compare)
	return func(name string) (reports []state.Object) {
		for _, capacity := range own {
			capacity = capacity.DeepCopy()
			capacity.Name, capacity.UID = capacity.Name+"-"+name, ""
			capacity.NodeTopology.MatchLabels = relabel(capacity.NodeTopology.MatchLabels, name)
			for _, r := range capacity.NodeTopology.MatchExpressions {
				for i, value := range r.Values {
					r.Values[i] = relabel(map[string]string{r.Key: value}, name)[r.Key]
				}
			}
			reports = append(reports, capacity)
		}
		return reports
	}
}

func emptied(s *state.State, capacity *storagev1.CSIStorageCapacity, template *v1.Node, relabel func(map[string]string, string) map[string]string) *storagev1.CSIStorageCapacity {
	other := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: relabel(template.Labels, "")}}
	var used resource.Quantity
	for volume := range state.All[*v1.PersistentVolume](s) {
		// A volume that is younger than the report is still part of its free space.
		isCounted := volume.Spec.CSI != nil && !IsSimulated(volume) && !isYounger(volume, capacity)
		if isCounted && claims.VolumeClassName(volume) == capacity.StorageClassName && reaches(volume, template) && !reaches(volume, other) {
			used.Add(volume.Spec.Capacity[v1.ResourceStorage])
		}
	}
	capacity = capacity.DeepCopy()
	// A largest volume that is just the free space grows with it. Any other is a limit of its own.
	if largest := capacity.MaximumVolumeSize; largest != nil && (capacity.Capacity == nil || largest.Equal(*capacity.Capacity)) {
		largest.Add(used)
	}
	if capacity.Capacity != nil {
		capacity.Capacity.Add(used)
	}
	return capacity
}

// isYounger reports whether the volume is known to have been made after the report was last written.
func isYounger(volume *v1.PersistentVolume, capacity *storagev1.CSIStorageCapacity) bool {
	return len(capacity.ManagedFields) > 0 && !slices.ContainsFunc(capacity.ManagedFields, func(f metav1.ManagedFieldsEntry) bool {
		return f.Time == nil || !f.Time.Before(&volume.CreationTimestamp)
	})
}
