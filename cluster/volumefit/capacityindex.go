package volumefit

import (
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// A capacity is the room that a driver reports for one class on some nodes.
type capacity struct {
	key      types.NamespacedName
	class    string
	topology nodeset.Selector
	free     int64
	// largest is the size of the largest volume that can be made, or -1 if the
	// report has no figures.
	largest int64
}

type capacityIndex struct {
	byName  immutable.Map[types.NamespacedName, *capacity]
	byClass immutable.Groups[string, *capacity]
}

func (x *capacityIndex) put(b *immutable.Batch, api *storagev1.CSIStorageCapacity) {
	c := &capacity{key: object.Key(api), class: api.StorageClassName, topology: topologyOf(api.NodeTopology), largest: -1}
	if api.Capacity != nil {
		c.free, c.largest = max(amount.Of(*api.Capacity), 0), amount.Of(*api.Capacity)
	}
	if api.MaximumVolumeSize != nil {
		c.largest = amount.Of(*api.MaximumVolumeSize)
	}
	x.delete(b, c.key)
	x.byName.Set(b, c.key, c)
	x.byClass.Add(b, c.class, c)
}

func (x *capacityIndex) delete(b *immutable.Batch, key types.NamespacedName) {
	if old := x.byName.At(key); old != nil {
		x.byName.Delete(b, key)
		x.byClass.Remove(b, old.class, old)
	}
}

// topologyOf matches no node for a selector that is nil or malformed.
func topologyOf(api *metav1.LabelSelector) nodeset.Selector {
	if _, err := selector.Parse(api); api == nil || err != nil {
		return nil
	}
	term := nodeset.FromLabels(api.MatchLabels)
	for _, e := range api.MatchExpressions {
		term = append(term, nodeset.Requirement{
			NodeSelectorRequirement: v1.NodeSelectorRequirement{Key: e.Key, Operator: v1.NodeSelectorOperator(e.Operator), Values: e.Values},
		})
	}
	return nodeset.Selector{term}
}
