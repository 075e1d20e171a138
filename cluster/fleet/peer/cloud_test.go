package peer

import (
	"context"
	"fmt"
	"slices"

	"github.com/awslabs/operatorpkg/status"
	v1 "k8s.io/api/core/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	solver "sigs.k8s.io/karpenter/pkg/controllers/provisioning/scheduling"
	"sigs.k8s.io/karpenter/pkg/scheduling"
	"sigs.k8s.io/karpenter/pkg/test/v1alpha1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

// A cloud sells a catalogue to Karpenter, on demand.
type cloud struct {
	cloudprovider.CloudProvider
	types    []*cloudprovider.InstanceType
	machines map[string][]fleet.Machine
	launched int
}

func newCloud(machines []fleet.Machine) *cloud {
	c := &cloud{machines: map[string][]fleet.Machine{}}
	for _, m := range machines { // The zones of a type are next to each other.
		name, zone := m.Node.Name, m.Node.Labels[v1.LabelTopologyZone]
		offered := map[string]string{v1.LabelTopologyZone: zone, karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand}
		if c.machines[name] == nil {
			t := &cloudprovider.InstanceType{Name: name, Capacity: m.Node.Status.Allocatable, Overhead: new(cloudprovider.InstanceTypeOverhead)}
			t.Requirements = scheduling.NewLabelRequirements(m.Node.Labels)
			t.Requirements.Add(scheduling.NewLabelRequirements(offered).Values()...)
			c.types = append(c.types, t)
		}
		t := c.types[len(c.types)-1]
		t.Requirements.Get(v1.LabelTopologyZone).Insert(zone)
		t.Offerings = append(t.Offerings, &cloudprovider.Offering{Requirements: scheduling.NewLabelRequirements(offered), Price: m.Price, Available: true})
		c.machines[name] = append(c.machines[name], m)
	}
	for _, t := range c.types {
		t.Allocatable() // A running Karpenter has this cached.
	}
	return c
}

func (c *cloud) GetInstanceTypes(context.Context, *karpv1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return slices.Clone(c.types), nil
}

func (*cloud) GetSupportedNodeClasses() []status.Object {
	return []status.Object{new(v1alpha1.TestNodeClass)}
}

// launch takes each claim's cheapest type, in the zone with the fewest nodes of those that it allows.
func (c *cloud) launch(snap *cluster.Snapshot, claims ...*solver.NodeClaim) (nodes []cluster.NewNode) {
	zoneOf, inZone := func(node *v1.Node) string { return node.Labels[v1.LabelTopologyZone] }, map[string]int{}
	for _, node := range snap.Nodes() {
		inZone[zoneOf(node)]++
	}
	for _, claim := range claims {
		cheapest := claim.InstanceTypeOptions.OrderByPrice(claim.Requirements)[0]
		allowed := slices.DeleteFunc(slices.Clone(c.machines[cheapest.Name]), func(m fleet.Machine) bool {
			return !claim.Requirements.Get(v1.LabelTopologyZone).Has(zoneOf(m.Node))
		})
		m := slices.MinFunc(allowed, func(a, b fleet.Machine) int { return inZone[zoneOf(a.Node)] - inZone[zoneOf(b.Node)] })
		inZone[zoneOf(m.Node)]++
		c.launched++
		nodes = append(nodes, cluster.NewNode{Name: fmt.Sprintf("launched-%04d", c.launched), Template: m.Node})
	}
	return nodes
}

func (c *cloud) priceOf(snap *cluster.Snapshot) (price float64) {
	for _, node := range snap.Nodes() {
		price += c.machines[node.Labels[v1.LabelInstanceTypeStable]][0].Price
	}
	return price
}
