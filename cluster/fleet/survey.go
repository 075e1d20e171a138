package fleet

import (
	"cmp"
	"context"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet/internal/packing"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

// A survey is what a consolidation knows of the nodes: what each costs, and what its pods are worth.
type survey struct {
	market *market
	// rates give the worth of requests: what they would cost on the best machines, packed perfectly.
	rates packing.Amounts
	// demand is what all pods request that a drain would move, and podWorth their mean worth.
	demand   packing.Amounts
	podWorth float64
	nodes    []*node
	classes  map[classKey]*class
	// kept is from [consolidation.keptNodes].
	kept map[string]string
	// allowance is what is left of the pools' limits.
	allowance allowance
	priceOf   func(*v1.Node) (price float64, listed bool)
}

// A classKey finds the class of a pod, and of the pod that replaces it.
type classKey struct {
	workload cluster.Workload
	// pod is empty unless the pod has claims of its own.
	pod string
}

type node struct {
	name   string
	object *v1.Node
	labels map[string]string
	price  float64
	// bound are all of its pods.
	bound []*v1.Pod
	// pods are those that a drain would move, and classes has the class of each, or nil.
	pods         []*v1.Pod
	classes      []*class
	requests     []packing.Amounts
	demand, free packing.Amounts
	// whyKept says why the node may not go, or is "".
	whyKept string
	// schedulable is set if the node takes more pods.
	schedulable bool
}

func (n *node) pricePerPod() float64 { return perPod(n.price, len(n.pods)) }

func priceOfAll(nodes []*node) (price float64) {
	for _, n := range nodes {
		price += n.price
	}
	return price
}

func countPods(nodes []*node) (pods int) {
	for _, n := range nodes {
		pods += len(n.pods)
	}
	return pods
}

func podsOfAll(nodes []*node) (pods []*v1.Pod) {
	for _, n := range nodes {
		pods = append(pods, n.pods...)
	}
	return pods
}

func namesOf(nodes []*node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	slices.Sort(names)
	return names
}

// movable returns the running pods of a node, except those of DaemonSets and mirror pods.
func movable(snap *cluster.Snapshot, node string) []*v1.Pod {
	return slices.DeleteFunc(snap.PodsOn(node), func(pod *v1.Pod) bool {
		return !podstate.Active(pod) || snap.WorkloadOf(pod).Kind == "DaemonSet" || metav1.HasAnnotation(pod.ObjectMeta, v1.MirrorPodAnnotationKey)
	})
}

func keyOf(snap *cluster.Snapshot, pod *v1.Pod) classKey {
	key := classKey{workload: snap.WorkloadOf(pod)}
	if hasClaims(pod) && key.workload.Kind == "StatefulSet" {
		key.pod = pod.Name
	}
	return key
}

func (c *consolidation) priceOf(node *v1.Node) (price float64, listed bool) {
	if len(c.Machines) == 0 {
		return node.Status.Allocatable.Cpu().AsApproximateFloat64(), true
	}
	return c.prices.of(node)
}

func (c *consolidation) newSurvey(ctx context.Context) (s *survey, err error) {
	s = &survey{classes: map[classKey]*class{}, priceOf: c.priceOf, kept: c.keptNodes(), allowance: allowanceOf(c.NodePools, c.snap)}
	var pods []*v1.Pod
	for _, node := range c.snap.Nodes() {
		pods = append(pods, movable(c.snap, node.Name)...)
	}
	if s.market, err = newMarket(c.snap, &c.Options, pods); err != nil {
		return c.survey, err
	}
	if len(s.market.offers) > 0 {
		classes, err := s.market.classify(ctx, c.snap, pods)
		if err != nil {
			return c.survey, err
		}
		for _, class := range classes {
			for _, pod := range class.pods {
				s.classes[keyOf(c.snap, pod)] = class
			}
		}
	}
	demand, machines := make(packing.Amounts, len(s.market.resources)), slices.Clone(s.market.machines)
	for _, object := range c.snap.Nodes() {
		n := s.inspect(c.snap, object.Name)
		if s.nodes = append(s.nodes, n); n.whyKept != "" {
			c.stays[n.name] = n.whyKept
		}
		// A node that exists may be kept, so it is one more machine to choose from.
		if room := slices.Clone(n.free); n.price > 0 {
			room.Add(n.demand, 1)
			demand.Add(n.demand, 1)
			machines = append(machines, packing.Machine{Room: room, Price: n.price})
		}
	}
	s.rates, s.demand = packing.Rates(machines, demand), demand
	s.podWorth = demand.Dot(s.rates) / float64(max(1, len(pods)))
	return s, nil
}

func (s *survey) inspect(snap *cluster.Snapshot, name string) *node {
	object := snap.Node(name)
	n := &node{name: name, object: object, labels: object.Labels, bound: snap.PodsOn(name), pods: movable(snap, name), schedulable: !object.Spec.Unschedulable}
	n.free, n.demand = atLeastZero(s.market.amounts(snap.Free(name))), make(packing.Amounts, len(s.market.resources))
	for _, pod := range n.pods {
		request := s.market.amounts(snap.Requests(pod))
		n.classes, n.requests = append(n.classes, s.classes[keyOf(snap, pod)]), append(n.requests, request)
		n.demand.Add(request, 1)
	}
	price, listed := s.priceOf(object)
	if n.price, n.whyKept = price, whyKept(object, n.bound); n.whyKept == "" && !listed {
		n.whyKept = "it has no price: its type is not in the catalogue, or has several rows that fit its labels equally"
	}
	n.whyKept = cmp.Or(n.whyKept, s.kept[name])
	if slices.ContainsFunc(s.market.options.NodePools, func(p *NodePool) bool { return p.Spec.Replicas != nil && p.Name == n.labels[poolLabel] }) {
		n.whyKept = "its NodePool has a fixed number of replicas"
	}
	return n
}

// update applies a step to the survey. A node that stays is changed in place, since others point to it.
func (s *survey) update(snap *cluster.Snapshot) {
	known := map[string]*node{}
	for _, n := range s.nodes {
		known[n.name] = n
	}
	s.nodes = nil
	for _, object := range snap.Nodes() {
		n := known[object.Name]
		switch {
		case n == nil || n.object != object:
			n = s.inspect(snap, object.Name)
		case !slices.Equal(n.bound, snap.PodsOn(n.name)):
			*n = *s.inspect(snap, n.name)
		}
		s.nodes = append(s.nodes, n)
	}
	s.allowance = allowanceOf(s.market.options.NodePools, snap)
}

// leastPrice bounds the price of any fleet for the pods. Nodes without a price count as free room.
func (s *survey) leastPrice() (price float64) {
	for _, n := range s.nodes {
		if n.price > 0 {
			price += n.demand.Dot(s.rates)
		} else {
			price -= n.free.Dot(s.rates)
		}
	}
	return max(0, price)
}
