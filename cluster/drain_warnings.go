package cluster

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

func (d *drainer) warnings(nodes []string) (warnings []string) {
	for _, name := range nodes {
		if isUnreachable(d.placer.snapshot.Node(name)) {
			warnings = appendNew(warnings, name+" is unreachable, so its pods stay Terminating and kubectl drain does not finish; delete the node, or taint it as out of service")
		}
	}
	awaited := map[Key]bool{} // the budgets that a later wave needs reopened
	for _, move := range d.moves {
		for _, key := range move.Budgets {
			awaited[key] = awaited[key] || move.Wave > 1
		}
	}
	for i, move := range d.moves {
		if slices.Contains(nodes, move.To) {
			warnings = append(warnings, fmt.Sprintf("the replacement of %s comes back to %s in spite of the cordon", move.Pod, move.To))
		}
		failing := whyFailing(d.pods[i])
		if failing != "" && move.To != "" && slices.ContainsFunc(move.Covering, func(key Key) bool { return awaited[key] }) {
			warnings = append(warnings, fmt.Sprintf("%s is in %s; if its replacement does not become ready either, later waves stay blocked", move.Pod, failing))
		}
	}
	return warnings
}

// maxRivals bounds the workloads that rivalWarnings tries, since each costs a decision.
const maxRivals = 20

// rivalWarnings names the pods that were Pending before the drain, and would fit where a
// replacement went. A drain does not place them, but a real scheduler would try them too.
func (s *Snapshot) rivalWarnings(ctx context.Context, drain *Drain, options Options) (warnings []string, err error) {
	rivals := map[Workload]*v1.Pod{}
	for _, pod := range s.PodsOn("") {
		waits := !podstate.Finished(pod) && !podstate.Terminating(pod) && len(pod.Spec.SchedulingGates) == 0
		if w := s.WorkloadOf(pod); waits && rivals[w] == nil && len(rivals) < maxRivals {
			rivals[w] = pod
		}
	}
	if len(rivals) == 0 {
		return nil, nil
	}
	var replacements []*v1.Pod
	options.Nodes = []string{}
	for _, move := range drain.Moves {
		if move.To != "" {
			replacements = append(replacements, drain.Snapshot.Pod(move.Replacement.Namespace, move.Replacement.Name))
			options.Nodes = appendNew(options.Nodes, move.To)
		}
	}
	before := drain.Snapshot.Without(Objects{Pods: replacements})
	for _, pod := range rivals {
		decision, err := before.Decide(ctx, pod, options)
		if err != nil {
			return nil, err
		}
		if node, fits := decision.Best(); fits {
			warnings = append(warnings, fmt.Sprintf("%s is Pending already and fits %s, so it may take a replacement's room there", keyOf(pod), node))
		}
	}
	slices.Sort(warnings)
	return warnings, nil
}
