package main

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// answerPlacements answers -together, -apply and -scale.
func answerPlacements(ctx context.Context, in *input, o *options, out *printer) (allPlaced bool, err error) {
	if len(in.objects.Nodes)+len(in.manifests.Nodes) == 0 {
		return false, in.lacks("nodes")
	}
	backlog, err := in.backlog(o)
	if err != nil {
		return false, err
	}
	in.snapshot = backlog.Snapshot
	options := cluster.GrowOptions{Options: in.options}
	options.Progress = func(done, total int) { out.progress.count("pods placed", done, total) }
	options.Templates, err = in.nodesNamed(o.grow)
	if err != nil {
		return false, err
	}
	answer, err := in.snapshot.Grow(ctx, backlog.Pods, options)
	if err != nil {
		return false, err
	}
	answer.NotChecked = in.notChecked(append(backlog.NotChecked, answer.NotChecked...))
	if len(backlog.Pods) == 0 {
		out.remark("No pod needs a node.")
	}
	table := &placementTable{input: in, answer: answer, pods: backlog.Pods}
	if !o.json {
		if err := table.gather(ctx); err != nil {
			return false, err
		}
	}
	return answer.Unplaced() == 0, printAnswer(out, answer, table.writeTo)
}

// backlog applies and scales, and adds the pods of -together.
func (in *input) backlog(o *options) (*cluster.Backlog, error) {
	backlog, err := in.snapshot.Apply(in.manifests)
	if err != nil {
		return nil, err
	}
	for _, s := range o.scale {
		scaled, err := backlog.Snapshot.Scale(s.workload, s.replicas)
		if errors.Is(err, cluster.ErrMissingObject) {
			return nil, in.lacksWorkload(s.workload)
		} else if err != nil {
			return nil, err
		}
		// The last word on a workload's size holds.
		listed := map[*v1.Pod]bool{}
		for _, pod := range scaled.Pods {
			listed[pod] = true
		}
		others := slices.DeleteFunc(backlog.Pods, func(pod *v1.Pod) bool {
			return scaled.Snapshot.WorkloadOf(pod) == s.workload || listed[pod]
		})
		backlog.Snapshot, backlog.Pods = scaled.Snapshot, slices.Concat(others, scaled.Pods)
	}
	if !o.together {
		return backlog, nil
	}
	chosen, err := in.chosenPods(o)
	isChosen := map[cluster.Key]bool{}
	for _, pod := range chosen {
		isChosen[keyOf(pod)] = true
	}
	backlog.Pods = slices.Concat(chosen, slices.DeleteFunc(backlog.Pods, func(pod *v1.Pod) bool { return isChosen[keyOf(pod)] }))
	return backlog, err
}
