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
	pods, err := in.podsToPlace(o)
	if err != nil {
		return false, err
	}
	options := cluster.GrowOptions{Options: in.options}
	options.Progress = func(done, total int) { out.progress.count("pods placed", done, total) }
	for _, name := range o.grow {
		node, err := in.node(name)
		if err != nil {
			return false, err
		}
		options.Templates = append(options.Templates, node)
	}
	answer, err := in.snapshot.Grow(ctx, pods, options)
	if err != nil {
		return false, err
	}
	answer.NotChecked = in.notChecked(answer.NotChecked)
	if len(pods) == 0 {
		out.remark("No pod needs a node. A workload that has all its replicas lacks none, even if its template has changed: rollouts are not played through.")
	}
	table := &placementTable{input: in, answer: answer, pods: pods}
	if !o.json {
		if err := table.gather(ctx); err != nil {
			return false, err
		}
	}
	return answer.Unplaced() == 0, printAnswer(out, answer, table.writeTo)
}

// podsToPlace applies and scales, which changes the snapshot, and returns the pods
// that then need a node.
func (in *input) podsToPlace(o *options) (pods []*v1.Pod, err error) {
	if o.together {
		if pods, err = in.chosenPods(o); err != nil {
			return nil, err
		}
	}
	var created []*v1.Pod
	in.snapshot, created, err = in.snapshot.Apply(in.manifests)
	if err != nil {
		return nil, err
	}
	for _, s := range o.scale {
		scaled, missing, err := in.snapshot.Scale(s.workload, s.replicas)
		if errors.Is(err, cluster.ErrMissingObject) {
			return nil, in.lacksWorkload(s.workload)
		} else if err != nil {
			return nil, err
		}
		// The last word on a workload's size holds.
		created = slices.DeleteFunc(created, func(pod *v1.Pod) bool { return in.belongsTo(pod, s.workload) })
		in.snapshot, created = scaled, append(created, missing...)
	}
	return append(pods, created...), nil
}
