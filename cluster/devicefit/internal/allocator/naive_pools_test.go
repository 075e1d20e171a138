package allocator_test

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
)

// A naivePool is a pool as one node sees it, found by going through all slices.
type naivePool struct {
	id                  string
	incomplete, invalid bool
	waits               bool
	// devices are in the slices that the node sees, and everyDevice in all that count.
	devices, everyDevice []naiveDevice
	counters             map[[2]string]resource.Quantity
}

type naiveDevice struct {
	resourcev1.Device
	id    string
	slice *resourcev1.ResourceSlice
	pool  *naivePool
}

func selects(node *v1.Node, name *string, all *bool, selector *v1.NodeSelector) bool {
	if selector != nil {
		matches, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node)
		return matches
	}
	return ptr.Deref(name, "") == node.Name || ptr.Deref(all, false)
}

func sees(node *v1.Node, s *resourcev1.ResourceSlice) bool {
	return selects(node, s.Spec.NodeName, s.Spec.AllNodes, s.Spec.NodeSelector) ||
		slices.ContainsFunc(s.Spec.Devices, func(d resourcev1.Device) bool { return selects(node, d.NodeName, d.AllNodes, d.NodeSelector) })
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func naivePools(objects devicefit.Objects, node *v1.Node) (pools []*naivePool) {
	type slice = *resourcev1.ResourceSlice
	byPool := map[string][]slice{}
	for _, s := range slices.SortedFunc(slices.Values(objects.ResourceSlices), func(a, b slice) int { return cmp.Compare(a.Name, b.Name) }) {
		id := s.Spec.Driver + "/" + s.Spec.Pool.Name
		byPool[id] = append(byPool[id], s)
	}
	for id, all := range byPool {
		seen := where(all, func(s slice) bool { return sees(node, s) })
		if len(seen) == 0 {
			continue
		}
		newest := slices.MaxFunc(seen, func(a, b slice) int { return cmp.Compare(a.Spec.Pool.Generation, b.Spec.Pool.Generation) }).Spec.Pool
		current := func(s slice) bool { return s.Spec.Pool.Generation == newest.Generation }
		seen = where(seen, current)
		counted := seen
		if len(seen) != int(newest.ResourceSliceCount) {
			if slices.ContainsFunc(all, func(s slice) bool { return s.Spec.Pool.Generation > newest.Generation }) {
				continue
			}
			counted = where(all, current)
		}
		p := &naivePool{id: id, incomplete: len(counted) != int(newest.ResourceSliceCount), counters: map[[2]string]resource.Quantity{}}
		if !p.incomplete {
			p.fill(seen, counted)
		}
		pools = append(pools, p)
	}
	rank := map[bool]int{true: 1}
	slices.SortFunc(pools, func(a, b *naivePool) int { return cmp.Or(rank[a.waits]-rank[b.waits], cmp.Compare(a.id, b.id)) })
	return pools
}

func (p *naivePool) fill(seen, counted []*resourcev1.ResourceSlice) {
	names := map[string]bool{}
	note := func(name string) { p.invalid, names[name] = p.invalid || names[name], true }
	for _, s := range counted {
		for _, set := range s.Spec.SharedCounters {
			note("set " + set.Name)
			for name, c := range set.Counters {
				p.counters[[2]string{set.Name, name}] = c.Value
			}
		}
		for _, api := range s.Spec.Devices {
			d := naiveDevice{api, p.id + "/" + api.Name, s, p}
			p.everyDevice = append(p.everyDevice, d)
			if slices.Contains(seen, s) {
				note(d.Name)
				p.devices, p.waits = append(p.devices, d), p.waits || d.BindingConditions != nil
			}
		}
	}
	for _, d := range p.everyDevice {
		for _, consumed := range d.ConsumesCounters {
			for name := range consumed.Counters {
				_, known := p.counters[[2]string{consumed.CounterSet, name}]
				p.invalid = p.invalid || !known
			}
		}
	}
	if p.invalid {
		p.devices, p.waits = nil, false
	}
}
