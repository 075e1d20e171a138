package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// A whatIf is one question: what all questions of a run share, and its own nodes.
type whatIf struct {
	fix.Question
	drained, failed []string
	zone            string
	remove          bool
	// buying is nil without -machines.
	buying *fleet.Options
}

// whole returns the question with the changes to its nodes.
func (q whatIf) whole() fix.Question {
	changes := slices.Clone(q.Changes)
	if len(q.failed) > 0 {
		changes = append(changes, cluster.FailNodes(q.failed...))
	}
	switch {
	case len(q.drained) > 0 && q.remove:
		changes = append(changes, cluster.RemoveNodes(q.drained...))
	case len(q.drained) > 0:
		changes = append(changes, cluster.DrainNodes(q.drained...))
	}
	q.Changes = changes
	return q.Question
}

func (q whatIf) answer(ctx context.Context, in *input) (r report.WhatIf, err error) {
	r = report.WhatIf{
		Drained: strings.Join(q.drained, ","), Failed: strings.Join(q.failed, ","), Zone: q.zone, DrainedNodes: q.drained, FailedNodes: q.failed,
		Before: q.Snapshot, HasBudgets: len(in.objects.Budgets)+len(in.manifests.Budgets) > 0,
	}
	if q.buying == nil {
		r.Result, err = q.Snapshot.Simulate(ctx, q.Options, q.whole().AllChanges()...)
	} else if order, failed := fleet.Buy(ctx, q.Snapshot, *q.buying, q.whole().AllChanges()...); failed != nil {
		err = failed
	} else {
		r.Result, r.Bought, r.Reserve, r.Price = order.Result, order.Bought, order.Reserve, &order.Price
	}
	if err != nil {
		return r, err
	}
	if r.Causes = map[cluster.Workload]*cluster.Cause{}; r.Unplaced() == 0 {
		return r, nil
	}
	options := in.options
	options.Nodes = q.remaining(r.Snapshot, options.Nodes)
	return r, eachWaiting(ctx, r.Result, options, workloadsWithCauses, func(w cluster.Workload, d *cluster.Decision) {
		if cause := d.Cause(); cause != nil {
			r.Causes[w] = cause
		}
	})
}

// remaining leaves the drained and failed nodes out of the candidates, unless no other is left. The
// user knows that those take no pod, and wants to hear what is wrong with the others.
func (q whatIf) remaining(snapshot *cluster.Snapshot, candidates []string) []string {
	leaving := sets.New(slices.Concat(q.drained, q.failed)...)
	others := slices.Clone(candidates)
	if candidates == nil {
		others = namesOf(snapshot.Nodes())
	}
	if others = slices.DeleteFunc(others, leaving.Has); len(leaving) == 0 || len(others) == 0 {
		return candidates
	}
	return others
}

// These bound how many workloads get a cause, and how many a table of nodes, if they end with a
// pod that has no node.
const workloadsWithCauses, workloadsExplained = 100, 5

// eachWaiting decides the first pod without a node of each workload, up to a limit, on the cluster as it ends.
func eachWaiting(ctx context.Context, r *cluster.Result, options cluster.Options, most int, use func(cluster.Workload, *cluster.Decision)) error {
	seen := map[cluster.Workload]bool{}
	for _, p := range r.Pods {
		if p.Node != "" || seen[p.Workload] || len(seen) == most {
			continue
		}
		decision, err := r.Snapshot.Decide(ctx, r.Snapshot.Pod(p.Pod.Namespace, p.Pod.Name), options)
		if err != nil {
			return err
		}
		seen[p.Workload] = true
		use(p.Workload, decision)
	}
	return nil
}

// answerWhatIf answers -together, -apply, -scale, -delete, -drain and -fail, in any combination.
func answerWhatIf(ctx context.Context, in *input, o *options, out *printer) (verdict.Verdict, error) {
	templates, err := in.takeTemplates(o.grow)
	if err != nil {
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
	if q.Snapshot, q.Options = in.snapshot, (cluster.SimulateOptions{Options: in.options, Force: o.force, Templates: templates}); o.machines != "" {
		q.buying = &buying
	}
	if o.each || o.eachZone {
		return answerEach(ctx, in, q.split(in.snapshot, o.eachZone), out)
	}
	q.Options.Progress = func(done, total int) { out.progress.count("pods placed", done, total) }
	buying.Progress = func(done, total int) { out.progress.count("rounds of buying", done, total) }
	r, err := q.answer(ctx, in)
	if err == nil && r.Verdict == verdict.No && q.buying == nil {
		q.Answer = r.Result
		r.Fixes, err = in.suggest(ctx, o, q.whole())
	}
	if r.Details = map[cluster.Workload]*report.Decision{}; err == nil && out.format != jsonFormat {
		err = eachWaiting(ctx, r.Result, in.options, workloadsExplained, func(w cluster.Workload, d *cluster.Decision) {
			if _, fits := d.Best(); !fits {
				r.Details[w] = in.describe(r.Snapshot, d)
			}
		})
	}
	if err == nil {
		err = in.save(o.save, r.Snapshot)
	}
	if err != nil {
		return "", err
	}
	if len(r.Pods)+len(r.Workloads)+len(q.drained)+len(q.failed) == 0 && r.Verdict != verdict.No {
		out.remark("No pod needs a node.")
	}
	return r.Verdict, out.print(r)
}

// whatIf turns the flags into changes.
func (in *input) whatIf(o *options) (q whatIf, err error) {
	if o.places() && o.machines == "" && len(in.objects.Nodes)+len(in.manifests.Nodes) == 0 {
		return q, in.lacks("nodes")
	}
	if o.together {
		if q.Pods, err = in.chosenPods(o); err != nil {
			return q, err
		}
	}
	for _, w := range o.delete {
		if !hasWorkload(in.objects, w) {
			return q, in.lacksWorkload(w)
		}
	}
	if q.Deleted = o.delete; len(o.apply) > 0 {
		q.Manifests = &in.manifests
	}
	for _, s := range o.scale {
		if !hasWorkload(in.objects, s.workload) && !hasWorkload(in.manifests, s.workload) {
			return q, in.lacksWorkload(s.workload)
		}
		q.Changes = append(q.Changes, cluster.Scale(s.workload, s.replicas))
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
	if len(in.objects.Pods) == 0 && !in.isLive {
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
