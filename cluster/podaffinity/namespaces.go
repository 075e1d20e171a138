package podaffinity

import (
	"iter"
	"maps"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/affinity"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// namespaceLabels holds the labels of the Namespace objects, indexed both ways.
type namespaceLabels struct {
	byName  immutable.Map[string, map[string]string]
	byLabel selector.Labelled[string]
}

func (n *namespaceLabels) put(b *immutable.Batch, namespace *v1.Namespace) {
	labels := map[string]string{v1.LabelMetadataName: namespace.Name}
	maps.Copy(labels, namespace.Labels)
	n.byLabel.Relabel(b, namespace.Name, n.byName.At(namespace.Name), labels)
	n.byName.Set(b, namespace.Name, labels)
}

func (n *namespaceLabels) remove(b *immutable.Batch, name string) {
	n.byLabel.Relabel(b, name, n.byName.At(name), nil)
	n.byName.Delete(b, name)
}

func (n *namespaceLabels) of(namespace string) map[string]string {
	if labels, ok := n.byName.Get(namespace); ok {
		return labels
	}
	return map[string]string{v1.LabelMetadataName: namespace}
}

// shortlist yields, once each, the namespaces that the term may cover, and says how many
// there are at most. If it cannot narrow them down, that number is math.MaxInt.
func (n *namespaceLabels) shortlist(t *affinity.Term) (names iter.Seq[string], atMost int) {
	if !t.HasNamespaceSelector {
		return slices.Values(t.Namespaces), len(t.Namespaces)
	}
	i, objects := n.byLabel.Rarest(t.NamespaceSelector)
	if i < 0 {
		return nil, math.MaxInt
	}
	// A namespace without an object is not in byLabel, but it has its name as a label.
	rarest, named := t.NamespaceSelector[i], t.Namespaces
	if rarest.Key == v1.LabelMetadataName {
		if rarest.AnyValue {
			return nil, math.MaxInt
		}
		named = slices.Concat(named, rarest.Values)
	}
	return func(yield func(string) bool) {
		all := slices.AppendSeq(slices.Clone(named), n.byLabel.Having(rarest))
		slices.Sort(all)
		slices.Values(slices.Compact(all))(yield)
	}, len(named) + objects
}
