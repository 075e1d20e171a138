package arbiter

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// NodeMetrics are one node's metrics as plain values. Scripts see them in
// node.metric, where they come before any indicant's, and in node.obi under the
// key "metrics". Each has one record.
type NodeMetrics struct {
	Node string
	// Values are by name: "cpu" is in millicores, "mem" and "memory" in bytes,
	// and other names are free.
	Values map[string]float64
	// Time is when they were measured. It matters to [Options.MaxMetricAge] and
	// [Options.EstimateNewPods], for which the zero time is long ago.
	Time time.Time
}

// plainKey holds no dash, so no indicant has it.
const plainKey = "metrics"

// An indicantIndex holds the summarized metrics by node name.
type indicantIndex struct {
	byObject immutable.Map[types.NamespacedName, []*indicant]
	// byNode's lists are sorted, and of two entries with one key the first wins.
	// Snapshots share the lists, so each change makes a new one.
	byNode immutable.Map[string, []*indicant]
}

// An indicant is what one object says of one node.
type indicant struct {
	object   types.NamespacedName // empty for NodeMetrics
	key      string               // in node.obi
	node     string
	readings map[string]*reading
}

func (i *indicant) String() string {
	if i.key == plainKey {
		return "the plain metrics"
	}
	return "indicant " + i.object.String()
}

// compareIndicants puts plain metrics first, even before an indicant with no name.
func compareIndicants(a, b *indicant) int {
	return cmp.Or(object.CompareKeys(a.object, b.object), cmp.Compare(b.key, a.key))
}

// put and delete tell changed the name of each node whose metrics they touch.
func (x *indicantIndex) put(b *immutable.Batch, objects Objects, changed func(node string)) {
	for o := range object.NonNil(objects.Indicants) {
		x.removeObject(b, object.Key(o), changed)
		if parts := splitByNode(o); len(parts) > 0 {
			x.byObject.Set(b, object.Key(o), parts)
			for _, i := range parts {
				x.add(b, i)
				changed(i.node)
			}
		}
	}
	for metrics := range object.NonNil(objects.Metrics) {
		x.remove(b, metrics.Node, plainKey, types.NamespacedName{})
		changed(metrics.Node)
		if len(metrics.Values) > 0 {
			x.add(b, fromPlain(metrics))
		}
	}
}

func (x *indicantIndex) delete(b *immutable.Batch, objects Objects, changed func(node string)) {
	for o := range object.NonNil(objects.Indicants) {
		x.removeObject(b, object.Key(o), changed)
	}
	for metrics := range object.NonNil(objects.Metrics) {
		x.remove(b, metrics.Node, plainKey, types.NamespacedName{})
		changed(metrics.Node)
	}
}

func (x *indicantIndex) add(b *immutable.Batch, i *indicant) {
	list := x.byNode.Slot(b, i.node)
	at, _ := slices.BinarySearchFunc(*list, i, compareIndicants)
	*list = slices.Insert(slices.Clip(*list), at, i)
}

func (x *indicantIndex) removeObject(b *immutable.Batch, key types.NamespacedName, changed func(node string)) {
	for _, i := range x.byObject.At(key) {
		x.remove(b, i.node, i.key, key)
		changed(i.node)
	}
	x.byObject.Delete(b, key)
}

func (x *indicantIndex) remove(b *immutable.Batch, node, key string, source types.NamespacedName) {
	rest := slices.DeleteFunc(slices.Clone(x.of(node)), func(i *indicant) bool { return i.key == key && i.object == source })
	if len(rest) == 0 {
		x.byNode.Delete(b, node)
	} else {
		x.byNode.Set(b, node, rest)
	}
}

func (x *indicantIndex) of(node string) []*indicant { return x.byNode.At(node) }

// splitByNode returns one part for each node that the object describes, which is
// usually just its target. An object that names no target picks one by position in
// the list of nodes. That shifts as nodes come and go, so each of its series goes
// to the node that it was measured on.
func splitByNode(o *ObservabilityIndicant) []*indicant {
	target := o.Spec.TargetRef
	if target.Group != "" || target.Version != "v1" || target.Kind != "Node" {
		return nil
	}
	first := func(name string) Series {
		if list := o.Status.Metrics[name]; len(list) > 0 {
			return list[0]
		}
		return Series{}
	}
	names, firstItem := slices.Sorted(maps.Keys(o.Status.Metrics)), ""
	for _, name := range names {
		firstItem = cmp.Or(firstItem, first(name).TargetItem)
	}
	var parts []*indicant
	for _, name := range names {
		node := cmp.Or(target.Name, first(name).TargetItem, firstItem)
		if node == "" {
			return nil
		}
		at := slices.IndexFunc(parts, func(i *indicant) bool { return i.node == node })
		if at < 0 {
			at, parts = len(parts), append(parts, &indicant{object.Key(o), o.Namespace + "-" + o.Name, node, map[string]*reading{}})
		}
		parts[at].readings[name] = summarize(first(name))
	}
	return parts
}

func fromPlain(metrics *NodeMetrics) *indicant {
	i := &indicant{key: plainKey, node: metrics.Node, readings: map[string]*reading{}}
	at, timestamp := metav1.NewTime(metrics.Time), int64(0)
	if !at.IsZero() {
		timestamp = at.UnixMilli()
	}
	for name, value := range metrics.Values {
		record := Record{timestamp, strconv.FormatFloat(value, 'f', -1, 64)}
		i.readings[name] = summarize(Series{conventionalUnit(name), metrics.Node, []Record{record}, at, at})
	}
	return i
}

// conventionalUnit is empty for a name that means neither CPU nor memory.
func conventionalUnit(name string) string {
	switch name {
	case nameCPU:
		return unitMillicores
	case nameMem, nameMemory:
		return unitBytes
	default:
		return ""
	}
}
