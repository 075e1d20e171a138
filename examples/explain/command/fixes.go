package command

import (
	"context"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fix"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// fixesFor looks for fixes that make the pods run, and the stuck workloads reach their replicas.
func (in *input) fixesFor(ctx context.Context, o *options, pods []*v1.Pod, stuck stuckReport) ([]fix.Fix, error) {
	q := fix.Question{Snapshot: in.snapshot, Options: cluster.SimulateOptions{Options: in.options}, Pods: pods}
	for _, w := range slices.SortedFunc(maps.Keys(stuck.Workloads), func(a, b cluster.Workload) int { return strings.Compare(a.String(), b.String()) }) {
		q.Changes = append(q.Changes, cluster.Check(w))
	}
	return in.suggest(ctx, o, q)
}

// suggest points each command at the cluster that was asked.
func (in *input) suggest(ctx context.Context, o *options, q fix.Question) ([]fix.Fix, error) {
	if !o.fixes {
		return nil, nil
	}
	fixes, err := fix.Suggest(ctx, q)
	kubectl := "kubectl"
	for _, arg := range o.clusterArgs {
		kubectl += " " + report.ShellWord(arg)
	}
	for _, f := range fixes {
		for i, command := range f.Commands {
			f.Commands[i] = kubectl + strings.TrimPrefix(command, "kubectl")
		}
	}
	return fixes, err
}
