package fleet

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
)

// A class is pods that ask the same of a machine. The scheduler itself is asked which
// machines suit it, so this package needs to know no rule of placement but spreading.
type class struct {
	pods    []*v1.Pod
	request packing.Amounts
	// limits has, for each offer, how many of the pods one such node may take.
	limits []int
	// spreadKey is the label over whose values the pods must spread, or "".
	spreadKey string
	// refusal is why no offer suits the pods, or "".
	refusal string
}

const unlimited = math.MaxInt32

// classify sorts pods into classes, in the order of their first pods.
func (m *market) classify(ctx context.Context, snap *cluster.Snapshot, pods []*v1.Pod) (classes []*class, err error) {
	type key struct {
		workload cluster.Workload
		needs    string
	}
	showroom, names, err := newShowroom(snap, m.offers)
	if err != nil {
		return nil, err
	}
	options := m.options.simulateOptions().Options
	options.Nodes = names
	byKey, places := map[key]*class{}, map[string]int{}
	for i, name := range names {
		places[name] = i
	}
	for _, pod := range pods {
		request := m.amounts(snap.Requests(pod))
		k := key{snap.WorkloadOf(pod), fmt.Sprint(request)}
		var decision *cluster.Decision
		if byKey[k] == nil || hasClaims(pod) {
			if decision, err = showroom.Decide(ctx, unplaced(pod, false), options); err != nil {
				return nil, err
			}
		}
		if hasClaims(pod) { // Each pod's own volume may keep it to a zone.
			k.needs += fmt.Sprint(decision.Feasible())
		}
		c := byKey[k]
		if c == nil {
			c = &class{request: request, limits: make([]int, len(names)), spreadKey: spreadKeyOf(pod)}
			for _, name := range decision.Feasible() {
				c.limits[places[name]] = unlimited
			}
			c.refusal = whyRefused(showroom, decision, c.spreadKey, len(names))
			byKey[k], classes = c, append(classes, c)
		}
		c.pods = append(c.pods, pod)
	}
	for _, c := range classes {
		if err := m.findLimits(ctx, snap, names, c); err != nil {
			return nil, err
		}
	}
	return classes, nil
}

// whyRefused says why none of the offers in the showroom takes a pod, or returns "".
func whyRefused(showroom *cluster.Snapshot, decision *cluster.Decision, spreadKey string, offers int) string {
	hasKey := func(name string) bool { return metav1.HasLabel(showroom.Node(name).ObjectMeta, spreadKey) }
	switch feasible := decision.Feasible(); {
	case offers == 0:
		return "no machine is on offer"
	case len(feasible) == 0:
		return strings.Replace(strings.TrimSuffix(decision.Summary(), "."), "nodes are available", "machines would do", 1)
	case spreadKey != "" && !slices.ContainsFunc(feasible, hasKey):
		return "the pod must spread by the label " + spreadKey + ", which the machines lack: add that column"
	default:
		return ""
	}
}

// unplaced returns a copy of the pod that has no node. It must not spread over zones, since
// where the next pod may go says nothing of those after it. With byHost it still spreads over nodes.
func unplaced(pod *v1.Pod, byHost bool) *v1.Pod {
	free := *pod
	free.Spec.NodeName, free.Status = "", v1.PodStatus{Phase: v1.PodPending}
	free.Spec.TopologySpreadConstraints = slices.DeleteFunc(slices.Clone(pod.Spec.TopologySpreadConstraints), func(c v1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != v1.ScheduleAnyway && (!byHost || c.TopologyKey != v1.LabelHostname)
	})
	return &free
}

func spreadKeyOf(pod *v1.Pod) string {
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable != v1.ScheduleAnyway && c.TopologyKey != v1.LabelHostname {
			return c.TopologyKey
		}
	}
	return ""
}

// mayCrowd reports whether something other than room may limit such pods on one node.
func mayCrowd(pod *v1.Pod) bool {
	hasHostPort := func(c v1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p v1.ContainerPort) bool { return p.HostPort != 0 || pod.Spec.HostNetwork })
	}
	affinity := cmp.Or(pod.Spec.Affinity, new(v1.Affinity))
	return hasClaims(pod) || slices.ContainsFunc(pod.Spec.Containers, hasHostPort) ||
		affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, func(c v1.TopologySpreadConstraint) bool {
			return c.WhenUnsatisfiable != v1.ScheduleAnyway && c.TopologyKey == v1.LabelHostname
		})
}

// findLimits fills nodes with the class's pods, to see how many they take. Only volumes and
// devices make that depend on the type, so for other pods it tries only the largest offer.
func (m *market) findLimits(ctx context.Context, snap *cluster.Snapshot, names []string, c *class) error {
	const mostTried, mostTypes = 128, 32
	if c.refusal != "" || len(c.pods) == 1 || !mayCrowd(c.pods[0]) {
		return nil
	}
	var suited []int
	for i, limit := range c.limits {
		if limit > 0 {
			suited = append(suited, i)
		}
	}
	holds := func(i int) int { return min(m.machines[i].Room.Holds(c.request), len(c.pods), mostTried) }
	slices.SortStableFunc(suited, func(a, b int) int { return cmp.Compare(holds(b), holds(a)) })
	byType, last := map[string]int{}, unlimited
	for _, i := range suited {
		name := m.offers[i].Node.Name
		if _, known := byType[name]; !known && (len(byType) == 0 || hasClaims(c.pods[0]) && len(byType) < mostTypes) {
			var pods []*v1.Pod
			for _, pod := range c.pods[:holds(i)] {
				pods = append(pods, unplaced(pod, true))
			}
			options := m.options.simulateOptions().Options
			options.Nodes = names[i : i+1]
			// Beside other empty nodes, pods that must spread would hardly fill this one.
			grown, err := snap.WithNewNodes(cluster.NewNode{Name: names[i], Template: m.offers[i].Node})
			if err != nil {
				return err
			}
			placed, err := grown.Place(ctx, pods, options)
			if err != nil {
				return err
			}
			if byType[name] = unlimited; placed.Unplaced() > 0 {
				byType[name] = max(1, len(pods)-placed.Unplaced())
			}
			last = min(last, byType[name])
		}
		c.limits[i] = cmp.Or(byType[name], last)
	}
	return nil
}

// item returns this many of the class's pods as an item. With a domain, they must stay in it. Of
// the offers that are still for sale, only those of the pool with the highest weight count.
func (m *market) item(c *class, count int, domain string, left allowance) packing.Item {
	limits, highest := slices.Clone(c.limits), int32(math.MinInt32)
	for i := range m.offers {
		o := &m.offers[i]
		if domain != "" && o.Node.Labels[c.spreadKey] != domain || !left.covers(o.pool, o.Node) {
			limits[i] = 0
		} else if limits[i] > 0 && o.pool != nil {
			highest = max(highest, o.weight())
		}
	}
	for i := range m.offers {
		if o := &m.offers[i]; o.pool != nil && o.weight() < highest {
			limits[i] = 0
		}
	}
	return packing.Item{Request: c.request, Count: count, Limits: limits}
}

// zonesFor returns the zones of the offers that take the class's pods, sorted.
func (m *market) zonesFor(c *class) (zones []string) {
	for i, limit := range c.limits {
		if zone := m.offers[i].Node.Labels[v1.LabelTopologyZone]; limit > 0 && !slices.Contains(zones, zone) {
			zones = append(zones, zone)
		}
	}
	slices.Sort(zones)
	return zones
}

// narrowed returns the class with only the offers of one zone, unless none of those suits it.
func (m *market) narrowed(c *class, zone string) *class {
	if zone == "" || !slices.Contains(m.zonesFor(c), zone) {
		return c
	}
	narrow := *c
	narrow.limits = slices.Clone(c.limits)
	for i := range m.offers {
		if m.offers[i].Node.Labels[v1.LabelTopologyZone] != zone {
			narrow.limits[i] = 0
		}
	}
	return &narrow
}

// waitingItems distributes the pods that must spread, starting with the domains that may take one now.
func (m *market) waitingItems(ctx context.Context, snap *cluster.Snapshot, classes []*class, zones zoning, left allowance) (items []packing.Item, err error) {
	var showroom *cluster.Snapshot
	options := m.options.simulateOptions().Options
	for n, c := range classes {
		if c.refusal != "" {
			continue
		}
		if c.spreadKey == "" {
			suited := []string{""}
			if zones == evenZones {
				suited = m.zonesFor(c)
			}
			for zone, count := range dealt(len(c.pods), rotated(suited, n)) {
				items = append(items, m.item(m.narrowed(c, zone), count, "", left))
			}
			continue
		}
		if showroom == nil {
			if showroom, options.Nodes, err = newShowroom(snap, m.offers); err != nil {
				return nil, err
			}
		}
		decision, err := showroom.Decide(ctx, c.pods[0], options)
		if err != nil {
			return nil, err
		}
		open := map[string]bool{}
		for i, o := range m.offers {
			if domain := o.Node.Labels[c.spreadKey]; domain != "" && c.limits[i] > 0 {
				open[domain] = open[domain] || decision.Refusal(options.Nodes[i]) == nil
			}
		}
		// The domains that are closed now come last.
		domains := rotated(slices.Sorted(maps.Keys(open)), n)
		isOpen := func(domain string) bool { return open[domain] }
		closed := slices.DeleteFunc(slices.Clone(domains), isOpen)
		domains = append(slices.DeleteFunc(domains, func(domain string) bool { return !isOpen(domain) }), closed...)
		for domain, count := range dealt(len(c.pods), domains) {
			items = append(items, m.item(c, count, domain, left))
		}
	}
	return items, nil
}

// rotated starts with the n-th domain. Otherwise every class would put its remainder in the first.
func rotated(domains []string, n int) []string {
	n %= max(1, len(domains))
	return slices.Concat(domains[n:], domains[:n])
}

// dealt divides the pods evenly, and yields each domain that gets some with their number. The
// first domains get the remainder.
func dealt(pods int, domains []string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for i, domain := range domains[:min(pods, len(domains))] {
			if !yield(domain, (pods+len(domains)-1-i)/len(domains)) {
				return
			}
		}
	}
}
