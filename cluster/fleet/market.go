package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A market is the machines that are worth buying for some pods.
type market struct {
	options *Options
	// resources are what the places of a packing.Amounts stand for.
	resources []v1.ResourceName
	// offers and machines have the same order. A machine's room is what its DaemonSets leave.
	offers   []offer
	machines []packing.Machine
	doubts   []verdict.Finding
}

type offer struct {
	Machine
	// pool is nil without NodePools.
	pool *NodePool
}

func (o *offer) weight() int32 { return cmp.Or(o.pool, new(NodePool)).Spec.Weight }

// These resources come first.
const cpuIndex, memoryIndex, podsIndex = 0, 1, 2

func newMarket(snap *cluster.Snapshot, options *Options, pods []*v1.Pod) (*market, error) {
	m := &market{options: options, resources: []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory, v1.ResourcePods}}
	for _, pool := range options.NodePools {
		shaped, doubts, err := pool.shape(options.Machines)
		if err != nil {
			return nil, err
		}
		for _, machine := range shaped {
			m.offers = append(m.offers, offer{machine, pool})
		}
		m.doubts = append(m.doubts, doubts...)
	}
	for _, machine := range options.Machines {
		if len(options.NodePools) == 0 {
			m.offers = append(m.offers, offer{Machine: machine})
		}
		for _, name := range slices.Sorted(maps.Keys(machine.Node.Status.Allocatable)) {
			if !slices.Contains(m.resources, name) {
				m.resources = append(m.resources, name)
			}
		}
	}
	for i := range m.offers {
		m.offers[i].Node = withOS(m.offers[i].Node)
	}
	m.doubts = append(m.doubts, unjudgedDaemons(snap, m.offers)...)
	if !slices.ContainsFunc(pods, mayNeedItsType) {
		m.dropBeaten()
	}
	showroom, names, err := newShowroom(snap, m.offers)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		m.machines = append(m.machines, packing.Machine{Room: m.amounts(showroom.Free(name)), Price: m.offers[i].Price})
	}
	return m, nil
}

func (m *market) amounts(list v1.ResourceList) packing.Amounts {
	amounts := make(packing.Amounts, len(m.resources))
	for i, name := range m.resources {
		amount := list[name]
		if amounts[i] = float64(amount.Value()); name == v1.ResourceCPU {
			amounts[i] = float64(amount.MilliValue())
		}
	}
	return amounts
}

// newShowroom returns the snapshot with one node of each offer, and their names.
func newShowroom(snap *cluster.Snapshot, offers []offer) (*cluster.Snapshot, []string, error) {
	nodes, names := make([]cluster.NewNode, len(offers)), make([]string, len(offers))
	for i, o := range offers {
		names[i] = fmt.Sprintf("%s-on-offer-%d", o.Node.Name, i)
		nodes[i] = cluster.NewNode{Name: names[i], Template: o.Node}
	}
	showroom, err := snap.WithNewNodes(nodes...)
	return showroom, names, err
}

// mayNeedItsType reports whether a pod could tell two machines apart that have the same
// labels except for their type: because it names types, or needs disks or devices.
func mayNeedItsType(pod *v1.Pod) bool {
	_, selects := pod.Spec.NodeSelector[v1.LabelInstanceTypeStable]
	return selects || hasClaims(pod) || pod.Spec.Affinity != nil && strings.Contains(pod.Spec.Affinity.NodeAffinity.String(), v1.LabelInstanceTypeStable)
}

func hasClaims(pod *v1.Pod) bool {
	return len(pod.Spec.ResourceClaims) > 0 || slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// dropBeaten drops an offer if a similar one is at least as large and costs no more. That drops
// most of a cloud's catalogue. Offers under a pool's limits stay, since a smaller machine may be
// all that is allowed.
func (m *market) dropBeaten() {
	slices.SortStableFunc(m.offers, func(a, b offer) int { return cmp.Compare(a.Price, b.Price) })
	kept := map[string][]packing.Amounts{}
	m.offers = slices.DeleteFunc(m.offers, func(o offer) bool {
		likeness := fmt.Sprint(labels.Merge(o.Node.Labels, labels.Set{v1.LabelInstanceTypeStable: ""}), o.Node.Spec.Taints)
		size := m.amounts(o.Node.Status.Allocatable)
		if limited := o.pool != nil && len(o.pool.Spec.Limits) > 0; !limited && slices.ContainsFunc(kept[likeness], func(other packing.Amounts) bool { return other.Holds(size) > 0 }) {
			return true
		}
		kept[likeness] = append(kept[likeness], size)
		return false
	})
}

// blend is for [packing.Blend]. The scheduler tends to send pods that want much memory to machines
// that have much, but far less reliably than a packing does. The figure comes from generated
// clusters.
const blend = 0.4

// pack returns the offers to buy for the items, within the pools' limits. It adds the fee to each machine's price.
func (m *market) pack(items []packing.Item, left allowance, fee float64) []packing.Bin {
	if len(m.machines) == 0 {
		return nil
	}
	problem := packing.Problem{Machines: slices.Clone(m.machines), Items: items}
	for i := range problem.Machines {
		problem.Machines[i].Price += fee
	}
	if len(left) > 0 {
		left, spent := left.clone(), 0
		problem.MayBuy = func(machine int, bins []packing.Bin) bool {
			for ; spent < len(bins); spent++ {
				left.spend(m.offers[bins[spent].Machine].pool, m.offers[bins[spent].Machine].Node)
			}
			return left.covers(m.offers[machine].pool, m.offers[machine].Node)
		}
	}
	return problem.Pack()
}

func (m *market) priceOf(offers []int) (price float64) {
	for _, offer := range offers {
		price += m.offers[offer].Price
	}
	return price
}

// fullPools names the pools whose limits allow none of their machines.
func (m *market) fullPools(left allowance) (names []string) {
	for _, pool := range m.options.NodePools {
		if left[pool] != nil && !slices.ContainsFunc(m.offers, func(o offer) bool { return o.pool == pool && left.covers(pool, o.Node) }) {
			names = append(names, pool.Name)
		}
	}
	return names
}

// noneCheaper ends the reason why a node stays.
func (m *market) noneCheaper(left allowance) string {
	switch {
	case len(m.offers) == 0:
		return ""
	case len(left) > 0:
		return ", and no cheaper machines were found for them within the NodePools' limits"
	default:
		return ", and no cheaper machines were found for them"
	}
}

// newNodes names a node for each of the offers, as TYPE-N. Names that are taken are passed over.
func (m *market) newNodes(offers []int, taken func(name string) bool) []cluster.NewNode {
	nodes, last := make([]cluster.NewNode, len(offers)), map[string]int{}
	for i, index := range offers {
		template := m.offers[index].Node
		// A node's name may have no capitals or underscores, but Azure's types have both.
		prefix := strings.ReplaceAll(strings.ToLower(template.Name), "_", "-")
		for nodes[i].Template = template; nodes[i].Name == "" || taken(nodes[i].Name); {
			last[prefix]++
			nodes[i].Name = fmt.Sprint(prefix, "-", last[prefix])
		}
	}
	return nodes
}

func (m *market) purchase(node cluster.NewNode, offer, step int) Purchase {
	o := m.offers[offer]
	variant := labels.Set{}
	for _, other := range m.options.Machines {
		if other.Node.Name != o.Node.Name {
			continue
		}
		for key, value := range other.Node.Labels {
			if own := o.Node.Labels[key]; own != value && key != v1.LabelTopologyZone {
				variant[key] = own
			}
		}
	}
	return Purchase{
		Node: node.Name, Type: o.Node.Name, Zone: o.Node.Labels[v1.LabelTopologyZone], Pool: o.Node.Labels[poolLabel],
		Variant: variant.String(), Template: o.Node, Price: o.Price, Step: step,
	}
}

func offersOf(bins []packing.Bin) (offers []int) {
	for _, bin := range bins {
		offers = append(offers, bin.Machine)
	}
	return offers
}
