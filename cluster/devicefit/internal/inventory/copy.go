package inventory

import (
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
)

// SlicesLike returns what the drivers would publish for a new node that is like an
// existing one: a copy of the devices that name that node, in pools of its own.
func (x *Index) SlicesLike(template, node string) (copies []*resourcev1.ResourceSlice) {
	rename := func(name string) string {
		if name == template {
			return node
		}
		return node + "-" + strings.TrimPrefix(name, template+"-")
	}
	for _, p := range slices.SortedFunc(slices.Values(x.named.At(template)), func(a, b *pool) int { return a.id.compare(b.id) }) {
		own := newestOf(p.byNode[template])
		complete := int64(len(own)) == own[0].Spec.Pool.ResourceSliceCount
		if !complete && generation(own[0]) < generation(p.newest[0]) {
			continue
		}
		if !complete {
			own = withCounterSets(own, p.newest)
		}
		for _, s := range own {
			c := &resourcev1.ResourceSlice{TypeMeta: s.TypeMeta, Spec: s.Spec}
			c.Name, c.Labels = node+"-"+s.Name, s.Labels
			c.Spec.NodeName, c.Spec.NodeSelector, c.Spec.AllNodes, c.Spec.PerDeviceNodeSelection = &node, nil, nil, nil
			c.Spec.Pool = resourcev1.ResourcePool{Name: rename(p.id.Name), Generation: 1, ResourceSliceCount: int64(len(own))}
			if s.perDevice {
				c.Spec.Devices = s.devicesNaming(template)
			}
			copies = append(copies, c)
		}
	}
	return copies
}

// withCounterSets adds those of the other slices whose counter sets the devices draw on.
func withCounterSets(own, others []*Slice) []*Slice {
	needed := map[string]bool{}
	for _, s := range own {
		s.listed()
		for _, id := range s.counters {
			needed[id.Set] = true
		}
	}
	for _, s := range others {
		if slices.ContainsFunc(s.Spec.SharedCounters, func(set resourcev1.CounterSet) bool { return needed[set.Name] }) && !slices.Contains(own, s) {
			own = append(own, s)
		}
	}
	return own
}

func (s *Slice) devicesNaming(node string) (devices []resourcev1.Device) {
	for i, d := range s.Spec.Devices {
		if s.reaches[i].node == node {
			d.NodeName = nil
			devices = append(devices, d)
		}
	}
	return devices
}
