package command

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// fleetOptions reads the catalogue of -machines, and the input's NodePools.
func (in *input) fleetOptions(o *options) (options fleet.Options, err error) {
	options = fleet.Options{Options: in.options, Force: o.force}
	if o.machines == "" {
		return options, nil
	}
	file, err := os.Open(o.machines)
	if err != nil {
		return options, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	if options.Machines, err = fleet.ReadCatalogue(file); err != nil {
		return options, fmt.Errorf("%s: %w", o.machines, err)
	}
	// A Node manifest with a type's name adds to that type, and is no part of the cluster.
	manifests := map[string]*v1.Node{}
	for _, node := range slices.Concat(in.objects.Nodes, in.manifests.Nodes) {
		if node.UID == "" && len(in.snapshot.PodsOn(node.Name)) == 0 {
			manifests[node.Name] = node
		}
	}
	for i, m := range options.Machines {
		if manifest := manifests[m.Node.Name]; manifest != nil {
			in.leaveOut(manifest)
			node := manifest.DeepCopy()
			node.Labels, node.Spec.Taints = labels.Merge(node.Labels, m.Node.Labels), append(node.Spec.Taints, m.Node.Spec.Taints...)
			node.Status.Allocatable = m.Node.Status.Allocatable.DeepCopy()
			for name, amount := range manifest.Status.Allocatable {
				if _, listed := node.Status.Allocatable[name]; !listed {
					node.Status.Allocatable[name] = amount
				}
			}
			options.Machines[i].Node = node
		}
	}
	pools, err := dump.Decode[struct{ NodePools []*fleet.NodePool }](in.reader)
	options.NodePools = pools.NodePools
	return options, err
}

// answerConsolidation prints the plan so far if it is interrupted.
func answerConsolidation(ctx context.Context, in *input, o *options, out *printer) (verdict.Verdict, error) {
	if len(in.objects.Nodes) == 0 {
		return "", in.lacks("nodes")
	}
	if len(in.objects.Pods) == 0 {
		return "", in.lacks("pods")
	}
	options, err := in.fleetOptions(o)
	if err != nil {
		return "", err
	}
	options.Progress = func(done, total int) { out.progress.count("nodes tried in this pass", done, total) }
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	plan, err := fleet.Consolidate(ctx, in.snapshot, fleet.ConsolidateOptions{Options: options, MaxEvictions: o.maxEvictions, MinSaving: o.minSaving})
	if stop(); err != nil {
		return "", err
	}
	if err := in.save(o.save, plan.Snapshot); err != nil {
		return "", err
	}
	return plan.Verdict, out.print(report.Plan{Plan: plan, Before: in.snapshot, Priced: o.machines != ""})
}
