// Package fleet chooses a cluster's nodes by price. [Buy] finds cheap nodes for the pods
// that fit nowhere, and [Consolidate] finds steps to a cheaper fleet for the pods that run.
//
// A packing by requests only proposes. Every plan has been played through with
// [cluster.Snapshot.Simulate], in the usual order of pods and in random ones.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Options say what may be bought, and how the cluster decides.
type Options struct {
	cluster.Options
	// Machines are the catalogue. They also give the price of the nodes that exist.
	Machines []Machine
	// NodePools, unless empty, narrow and shape the machines as Karpenter would.
	NodePools []*NodePool
	// Force is as in [cluster.SimulateOptions].
	Force bool
}

// A Purchase is one new node.
type Purchase struct {
	Node string `json:"node"`
	Type string `json:"type"`
	Zone string `json:"zone,omitempty"`
	Pool string `json:"pool,omitempty"`
	// Variant has the other labels by which this machine differs from others of its type, such as "capacity-type=spot".
	Variant string `json:"variant,omitempty"`
	// Template is the machine, with all its labels and taints.
	Template *v1.Node `json:"-"`
	Price    float64  `json:"price"`
	// Step is the round of buying, or the step of a consolidation, from 1 on.
	Step int `json:"step"`
}

// Price is what the whole fleet costs, in the catalogue's unit.
type Price struct {
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// LowerBound is a price that no plan can beat. It is worked out from the sum of the pods'
	// requests, as if pods and machines could be cut into pieces, so it is seldom reached.
	LowerBound float64 `json:"lowerBound"`
}

// rounded drops the noise of summing floats.
func rounded(price float64) float64 { return math.Round(price*1e6) / 1e6 }

func (o *Options) validate() error {
	faults := []error{o.Validate()}
	for _, m := range o.Machines {
		if m.Node == nil || len(m.Node.Status.Allocatable) == 0 || !(m.Price > 0) || math.IsInf(m.Price, 0) {
			return fmt.Errorf("%w: each machine needs a node with allocatable resources, and a price above 0", cluster.ErrInvalidOptions)
		}
	}
	if slices.Contains(o.NodePools, nil) {
		faults = append(faults, fmt.Errorf("%w: a NodePool is nil", cluster.ErrInvalidOptions))
	}
	return errors.Join(faults...)
}

func (o *Options) simulateOptions() cluster.SimulateOptions {
	options := cluster.SimulateOptions{Options: o.Options, Force: o.Force}
	options.Progress = nil // This package reports its own.
	return options
}

func (o *Options) report(done, total int) {
	if o.Progress != nil {
		o.Progress(done, total)
	}
}

// A priceList gives the price of the nodes that exist.
type priceList map[string][]Machine

func newPriceList(machines []Machine) priceList {
	list := priceList{}
	for _, m := range machines {
		list[m.Node.Name] = append(list[m.Node.Name], m)
	}
	return list
}

// of returns the price of the node's type. If the catalogue lists the type more than once, as for
// spot and on-demand, it takes the row whose labels differ least from the node's. If two such
// rows have different prices, the node has none.
func (list priceList) of(node *v1.Node) (price float64, listed bool) {
	rows := list[node.Labels[v1.LabelInstanceTypeStable]]
	if len(rows) == 0 {
		return 0, false
	}
	differences := func(m Machine) (n int) {
		for key, value := range m.Node.Labels {
			if node.Labels[key] != value {
				n++
			}
		}
		return n
	}
	closest := slices.MinFunc(rows, func(a, b Machine) int { return cmp.Compare(differences(a), differences(b)) })
	if slices.ContainsFunc(rows, func(m Machine) bool { return m.Price != closest.Price && differences(m) == differences(closest) }) {
		return 0, false
	}
	return closest.Price, true
}

// total returns the price of the snapshot's nodes, and a note if some have none.
func (list priceList) total(snap *cluster.Snapshot) (total float64, notes []verdict.Finding) {
	var unlisted []string
	for _, node := range snap.Nodes() {
		price, listed := list.of(node)
		if total += price; !listed {
			unlisted = append(unlisted, node.Name)
		}
	}
	if len(unlisted) > 0 {
		what := fmt.Sprintf("the price of nodes whose type is not in the catalogue, or has several rows that fit their labels equally: %d, such as %s", len(unlisted), unlisted[0])
		notes = append(notes, verdict.NotChecked(verdict.Unpriced, verdict.EffectNone, what))
	}
	return rounded(total), notes
}

// withFindings returns the answer with more findings, those that weigh most first.
func withFindings(a cluster.Answer, more ...verdict.Finding) cluster.Answer {
	findings := append([]verdict.Finding{}, a.Findings...)
	for _, f := range more {
		if !slices.Contains(findings, f) {
			findings = append(findings, f)
		}
	}
	verdict.Sort(findings)
	return cluster.Answer{Verdict: verdict.Of(findings), Findings: findings}
}
