package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// answerEvictions answers -evict.
func answerEvictions(ctx context.Context, in *input, o *options, out *printer) (allAllowed bool, err error) {
	var keys []cluster.Key
	for _, key := range o.evict {
		pod, err := in.pod(key, "")
		if err != nil {
			return false, err
		}
		keys = append(keys, keyOf(pod))
	}
	answer, err := in.snapshot.Evict(ctx, keys, in.options)
	if err != nil {
		return false, err
	}
	return allowedNow(answer) == len(keys), printAnswer(out, answer, func(page *page) {
		page.line("Evictions: %d/%d pods can go now, under %s rules.", allowedNow(answer), len(keys), answer.Rules)
		page.gap()
		page.row("POD", "VERDICT", "BUDGETS", "WHY")
		for _, e := range answer.Pods {
			writeEviction(page, e)
		}
		in.writeBudgets(page, answer.Budgets)
	})
}

func allowedNow(answer *cluster.Evictions) (n int) {
	for _, e := range answer.Pods {
		if e.Allowed {
			n++
		}
	}
	return n
}

func writeEviction(page *page, e cluster.Eviction) {
	switch {
	case e.Retryable:
		page.row(e.Pod.String(), "waits", join(e.Budgets), e.Reason.String())
	case !e.Allowed:
		page.row(e.Pod.String(), "fails", join(e.Budgets), e.Reason.String())
	default:
		page.row(e.Pod.String(), "goes", cmp.Or(join(e.Budgets), join(e.Covering), "-"), e.Note)
	}
}

func (in *input) writeBudgets(page *page, budgets []cluster.Budget) {
	writeBudgets(page, budgets)
	page.gap()
	if len(in.objects.Budgets) == 0 {
		page.line(noBudgets)
	}
}

// A drainReport is the answer to -drain.
type drainReport struct {
	// Names are the nodes, joined by commas.
	Names string `json:"drain"`
	*cluster.Drain
	nodes []string
}

// answerDrains answers -drain and -drain-selector.
func answerDrains(ctx context.Context, in *input, o *options, out *printer) (allDrain bool, err error) {
	nodes, err := in.nodesToDrain(o)
	if err != nil {
		return false, err
	}
	options := cluster.DrainOptions{Options: in.options, Remove: o.remove}
	options.Templates, err = in.nodesNamed(o.grow)
	if err != nil {
		return false, err
	}
	drain := func(nodes ...string) (drainReport, error) {
		answer, err := in.snapshot.Drain(ctx, nodes, options)
		if err == nil {
			answer.NotChecked, answer.Snapshot = in.notChecked(answer.NotChecked), nil
		}
		return drainReport{strings.Join(nodes, ","), answer, nodes}, err
	}
	if !o.each {
		options.Progress = func(done, total int) { out.progress.count("pods moved", done, total) }
		r, err := drain(nodes...)
		if err != nil {
			return false, err
		}
		return r.Outcome == cluster.DrainCompletes, printAnswer(out, r, func(page *page) { in.writeDrain(page, r) })
	}
	var reports []drainReport
	for i, node := range nodes {
		out.progress.count("nodes", i, len(nodes))
		r, err := drain(node)
		if err == nil && o.json {
			err = printAnswer(out, r, nil)
		}
		if err != nil {
			return false, err
		}
		reports = append(reports, r)
	}
	allDrain = !slices.ContainsFunc(reports, func(r drainReport) bool { return r.Outcome != cluster.DrainCompletes })
	if o.json {
		return allDrain, nil
	}
	return allDrain, printAnswer(out, reports, func(page *page) { in.writeEachDrain(page, reports) })
}

// nodesToDrain returns each node once: those of -drain in their order, and then
// those of -drain-selector. A node that only its pods name can be drained too.
func (in *input) nodesToDrain(o *options) (nodes []string, err error) {
	if len(in.objects.Pods) == 0 {
		return nil, in.lacks("pods")
	}
	named := slices.Clone(o.drain)
	if o.drainSelector != nil {
		for _, node := range in.snapshot.Nodes() {
			if o.drainSelector.Matches(labels.Set(node.Labels)) {
				named = append(named, node.Name)
			}
		}
		if len(in.objects.Nodes) == 0 {
			return nil, in.lacks("nodes")
		} else if len(named) == len(o.drain) {
			return nil, fmt.Errorf("no node has labels that match %s", o.drainSelector)
		}
	}
	seen := map[string]bool{}
	for _, name := range named {
		if in.snapshot.Node(name) == nil && len(in.snapshot.PodsOn(name)) == 0 {
			return nil, in.lacksOne("node", name, namesOf(in.objects.Nodes))
		}
		if !seen[name] {
			nodes, seen[name] = append(nodes, name), true
		}
	}
	return nodes, nil
}
