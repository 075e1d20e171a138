package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

const poolLabel = "karpenter.sh/nodepool"

// A NodePool has the fields of Karpenter's that say what may be bought.
type NodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              NodePoolSpec `json:"spec"`
}

// NodePoolSpec is as in Karpenter. A pod goes to the pool of the highest weight that can take it.
type NodePoolSpec struct {
	Template NodeTemplate    `json:"template"`
	Weight   int32           `json:"weight,omitempty"`
	Limits   v1.ResourceList `json:"limits,omitempty"`
	// Replicas makes a pool static: it gains no node, and loses none.
	Replicas *int64 `json:"replicas,omitempty"`
}

// A NodeTemplate has the labels of a pool's nodes, and their requirements and taints.
type NodeTemplate struct {
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              NodeSpec `json:"spec"`
}

// NodeSpec leaves out startup taints, which are gone by the time that pods run.
type NodeSpec struct {
	Requirements []v1.NodeSelectorRequirement `json:"requirements,omitempty"`
	Taints       []v1.Taint                   `json:"taints,omitempty"`
}

// describesTheMachine is true for a label whose value Karpenter takes from the machine's type.
// For any other, it labels a node with a value that the pool allows.
func describesTheMachine(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return key == v1.LabelArchStable || strings.HasPrefix(domain, "karpenter.") && domain != "karpenter.sh"
}

// shape returns the machines that the pool allows, with its labels and taints. A finding names
// each requirement that the catalogue cannot answer.
func (p *NodePool) shape(machines []Machine) (shaped []Machine, doubts []verdict.Finding, err error) {
	if p.Spec.Replicas != nil {
		return nil, nil, nil
	}
	template, unanswered := &p.Spec.Template, map[string]bool{}
	// Those that list values come first, since they may make the label that another one narrows.
	rank := func(r v1.NodeSelectorRequirement) int {
		if r.Operator == v1.NodeSelectorOpIn {
			return 0
		}
		return 1
	}
	requirements := slices.SortedStableFunc(slices.Values(template.Spec.Requirements), func(a, b v1.NodeSelectorRequirement) int { return rank(a) - rank(b) })
	selectors := make([]*nodeaffinity.NodeSelector, len(requirements))
	for i, r := range requirements {
		if selectors[i], err = selectorOf(r); err != nil {
			return nil, nil, fmt.Errorf("%w: NodePool %s: %w", cluster.ErrInvalidOptions, p.Name, err)
		}
	}
	for _, m := range machines {
		if labels.Conflicts(m.Node.Labels, template.Labels) {
			continue
		}
		variants := []map[string]string{labels.Merge(labels.Merge(m.Node.Labels, template.Labels), labels.Set{poolLabel: p.Name})}
		for i, r := range requirements {
			if len(variants) == 0 {
				break
			}
			_, has := variants[0][r.Key]
			switch excludes := r.Operator == v1.NodeSelectorOpNotIn || r.Operator == v1.NodeSelectorOpDoesNotExist; {
			case has:
				variants = slices.DeleteFunc(variants, func(own map[string]string) bool {
					return !selectors[i].Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: own}})
				})
			case describesTheMachine(r.Key) || !excludes && r.Operator != v1.NodeSelectorOpIn:
				unanswered[r.Key] = true
			case !excludes:
				variants = withEach(variants, r.Key, r.Values)
			}
			if len(shaped)+len(variants) > MaxMachines {
				return nil, nil, fmt.Errorf("%w: NodePool %s allows more than %d machines", cluster.ErrInvalidOptions, p.Name, MaxMachines)
			}
		}
		for _, own := range variants {
			node := *m.Node
			node.Labels, node.Spec.Taints = own, slices.Concat(m.Node.Spec.Taints, template.Spec.Taints)
			shaped = append(shaped, Machine{&node, m.Price})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unanswered)) {
		f := verdict.NotChecked(verdict.Unsupported, verdict.EffectUnknown, fmt.Sprintf("the requirement %s of the NodePool %s, as the catalogue has no such column", key, p.Name))
		f.Object, doubts = "NodePool/"+p.Name, append(doubts, f)
	}
	return shaped, doubts, nil
}

// selectorOf also knows Karpenter's own operators, Gte and Lte.
func selectorOf(r v1.NodeSelectorRequirement) (*nodeaffinity.NodeSelector, error) {
	anyOf := []v1.NodeSelectorOperator{r.Operator}
	if strict, orEqual := strings.CutSuffix(string(r.Operator), "e"); orEqual {
		anyOf = []v1.NodeSelectorOperator{v1.NodeSelectorOperator(strict), v1.NodeSelectorOpIn}
	}
	var selector v1.NodeSelector
	for _, r.Operator = range anyOf {
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{r}})
	}
	return nodeaffinity.NewNodeSelector(&selector)
}

// An allowance is what is left of the pools' limits, in thousandths.
type allowance map[*NodePool]map[v1.ResourceName]int64

// allowanceOf takes off the nodes that the pools have.
func allowanceOf(pools []*NodePool, snap *cluster.Snapshot) allowance {
	a := allowance{}
	for _, pool := range pools {
		if len(pool.Spec.Limits) == 0 {
			continue
		}
		a[pool] = map[v1.ResourceName]int64{}
		for name, limit := range pool.Spec.Limits {
			a[pool][name] = limit.MilliValue()
		}
		for _, node := range snap.Nodes() {
			if node.Labels[poolLabel] == pool.Name {
				a.spend(pool, node)
			}
		}
	}
	return a
}

// sizeOf returns what a node counts against a limit. Karpenter counts its capacity, which a
// catalogue does not give, so whole CPUs and the allocatable amounts stand in for that.
func sizeOf(node *v1.Node, name v1.ResourceName) int64 {
	size, known := node.Status.Capacity[name]
	switch {
	case name == "nodes":
		size = *resource.NewQuantity(1, resource.DecimalSI)
	case !known:
		size = *resource.NewQuantity(new(node.Status.Allocatable[name]).Value(), resource.DecimalSI)
	}
	return size.MilliValue()
}

func (a allowance) covers(pool *NodePool, node *v1.Node) bool {
	for name, left := range a[pool] {
		if sizeOf(node, name) > left {
			return false
		}
	}
	return true
}

func (a allowance) spend(pool *NodePool, node *v1.Node) {
	for name := range a[pool] {
		a[pool][name] -= sizeOf(node, name)
	}
}

func (a allowance) clone() allowance {
	own := allowance{}
	for pool, left := range a {
		own[pool] = maps.Clone(left)
	}
	return own
}
