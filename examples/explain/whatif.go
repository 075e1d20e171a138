package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A whatIfReport is the answer to a change, in the form of the command's JSON.
type whatIfReport struct {
	// Drained and Failed are nodes, joined by commas. Zone is that of -each-zone.
	Drained string `json:"drain,omitempty"`
	Failed  string `json:"fail,omitempty"`
	Zone    string `json:"zone,omitempty"`
	*cluster.Result
	// Bought and Price are those of -machines.
	Bought []fleet.Purchase `json:"bought,omitzero"`
	Price  *fleet.Price     `json:"price,omitempty"`

	drained, failed []string
}

// A whatIf is one question: the changes that all questions of a run share, and its own nodes.
type whatIf struct {
	changes         []cluster.Change
	drained, failed []string
	zone            string
	remove          bool
	// buying is nil without -machines.
	buying *fleet.Options
}

func (q whatIf) answer(ctx context.Context, in *input, options cluster.SimulateOptions) (whatIfReport, error) {
	changes := slices.Clone(q.changes)
	if len(q.failed) > 0 {
		changes = append(changes, cluster.FailNodes(q.failed...))
	}
	switch {
	case len(q.drained) > 0 && q.remove:
		changes = append(changes, cluster.RemoveNodes(q.drained...))
	case len(q.drained) > 0:
		changes = append(changes, cluster.DrainNodes(q.drained...))
	}
	r := whatIfReport{Drained: strings.Join(q.drained, ","), Failed: strings.Join(q.failed, ","), Zone: q.zone, drained: q.drained, failed: q.failed}
	if q.buying == nil {
		var err error
		r.Result, err = in.snapshot.Simulate(ctx, options, changes...)
		return r, err
	}
	order, err := fleet.Buy(ctx, in.snapshot, *q.buying, changes...)
	if err == nil {
		r.Result, r.Bought, r.Price = order.Result, order.Bought, &order.Price
	}
	return r, err
}

// answerWhatIf answers -together, -apply, -scale, -delete, -drain and -fail, in any combination.
func answerWhatIf(ctx context.Context, in *input, o *options, out *printer) (verdict.Verdict, error) {
	options := cluster.SimulateOptions{Options: in.options, Force: o.force}
	var err error
	if options.Templates, err = in.takeTemplates(o.grow); err != nil {
		return "", err
	}
	buying, err := in.fleetOptions(o)
	if err != nil {
		return "", err
	}
	q, err := in.whatIf(o)
	if err != nil {
		return "", err
	}
	if o.machines != "" {
		q.buying = &buying
	}
	if o.each || o.eachZone {
		return answerEach(ctx, in, options, q.split(in.snapshot, o.eachZone), out)
	}
	options.Progress = func(done, total int) { out.progress.count("pods placed", done, total) }
	buying.Progress = func(done, total int) { out.progress.count("rounds of buying", done, total) }
	r, err := q.answer(ctx, in, options)
	if err == nil {
		err = in.save(o.save, r.Snapshot)
	}
	if err != nil {
		return "", err
	}
	if len(r.Pods)+len(r.Workloads)+len(q.drained)+len(q.failed) == 0 {
		out.remark("No pod needs a node.")
	}
	table := &whatIfTable{input: in, whatIfReport: r}
	if !o.json {
		if err := table.gather(ctx); err != nil {
			return "", err
		}
	}
	return r.Verdict, printAnswer(out, r, table.writeTo)
}

// whatIf turns the flags into changes.
func (in *input) whatIf(o *options) (q whatIf, err error) {
	if o.places() && o.machines == "" && len(in.objects.Nodes)+len(in.manifests.Nodes) == 0 {
		return q, in.lacks("nodes")
	}
	if o.together {
		pods, err := in.chosenPods(o)
		if err != nil {
			return q, err
		}
		q.changes = append(q.changes, cluster.Schedule(pods...))
	}
	for _, w := range o.delete {
		if !hasWorkload(in.objects, w) {
			return q, in.lacksWorkload(w)
		}
		q.changes = append(q.changes, cluster.Delete(w))
	}
	if len(o.apply) > 0 {
		q.changes = append(q.changes, cluster.Apply(in.manifests))
	}
	for _, s := range o.scale {
		if !hasWorkload(in.objects, s.workload) && !hasWorkload(in.manifests, s.workload) {
			return q, in.lacksWorkload(s.workload)
		}
		q.changes = append(q.changes, cluster.Scale(s.workload, s.replicas))
	}
	if o.eachZone && !o.drain.given() && !o.fail.given() {
		o.fail.selector = labels.Everything()
	}
	q.remove = o.remove
	if q.drained, err = in.chosenNodes(o.drain, true); err != nil {
		return q, err
	}
	q.failed, err = in.chosenNodes(o.fail, false)
	return q, err
}

// chosenNodes returns each node once: those that are named in their order, and then
// those of the selector. With orByPods, a node that only its pods name counts too.
func (in *input) chosenNodes(choice nodeChoice, orByPods bool) (nodes []string, err error) {
	if !choice.given() {
		return nil, nil
	}
	if len(in.objects.Pods) == 0 {
		return nil, in.lacks("pods")
	}
	named := slices.Clone(choice.names)
	if choice.selector != nil {
		for _, node := range in.snapshot.Nodes() {
			if choice.selector.Matches(labels.Set(node.Labels)) {
				named = append(named, node.Name)
			}
		}
		if len(in.objects.Nodes) == 0 {
			return nil, in.lacks("nodes")
		} else if len(named) == len(choice.names) {
			return nil, fmt.Errorf("no node has labels that match %s", choice.selector)
		}
	}
	seen := map[string]bool{}
	for _, name := range named {
		if in.snapshot.Node(name) == nil && (!orByPods || len(in.snapshot.PodsOn(name)) == 0) {
			return nil, in.lacksOne("node", name, namesOf(in.objects.Nodes))
		}
		if !seen[name] {
			nodes, seen[name] = append(nodes, name), true
		}
	}
	return nodes, nil
}

// takeTemplates returns the nodes of -grow. Where the cluster's nodes have UIDs, one that
// has none and no pods was written by hand to stand for a type, so it leaves the snapshot.
func (in *input) takeTemplates(names []string) (templates []*v1.Node, err error) {
	isReal := func(node *v1.Node) bool { return node.UID != "" }
	hasRealNodes := slices.ContainsFunc(in.objects.Nodes, isReal)
	for _, name := range names {
		all := slices.Concat(in.manifests.Nodes, in.objects.Nodes)
		i := slices.IndexFunc(all, func(node *v1.Node) bool { return node.Name == name })
		if i < 0 {
			return nil, in.lacksOne("node", name, namesOf(in.objects.Nodes))
		}
		templates = append(templates, all[i])
		if hasRealNodes && !isReal(all[i]) && len(in.snapshot.PodsOn(name)) == 0 {
			in.leaveOut(all[i])
		}
	}
	return templates, nil
}

// leaveOut takes a node that only stands for a type out of the cluster and the manifests.
func (in *input) leaveOut(template *v1.Node) {
	in.snapshot = in.snapshot.Without(cluster.Objects{Nodes: []*v1.Node{template}})
	in.manifests.Nodes = slices.DeleteFunc(in.manifests.Nodes, func(node *v1.Node) bool { return node == template })
}
