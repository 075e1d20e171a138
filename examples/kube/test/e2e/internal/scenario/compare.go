package scenario

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// Compare simulates the change on the recorded dump. Its error lists where the answer
// differs from the real run.
func (r Recording) Compare(ctx context.Context) error {
	result, err := r.simulate(ctx)
	if err != nil {
		return err
	}
	var differences []error
	differ := func(what string, actual, simulated any) {
		if actual != simulated {
			differences = append(differences, fmt.Errorf("%s: really %+v, simulated %+v", what, actual, simulated))
		}
	}
	differ("the verdict", r.Verdict(), result.Verdict)

	reported := map[string]Counts{}
	for w, end := range result.Workloads {
		// A pod without a controller desires nothing. It is counted below.
		if w.Kind != barePod {
			reported[w.String()] = Counts{end.Desired, end.Ready, end.Updated}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(r.Named), maps.Keys(reported))))) {
		differ(name, r.After[name].Counts, reported[name])
	}

	// The resulting snapshot also has the workloads that the answer does not list.
	actual, simulated := map[string]podCounts{}, countPods(result.Snapshot)
	for name, s := range r.After {
		_, app, _ := strings.Cut(name, "/")
		actual[app] = podCounts{s.Ready, s.Unready}
	}
	for _, app := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(actual)), maps.Keys(simulated))))) {
		differ("the pods of "+app, actual[app], simulated[app])
	}
	if len(differences) > 0 {
		for _, f := range result.Findings {
			differences = append(differences, fmt.Errorf("finding: %s %s: %s", f.Code, f.Object, f.Message))
		}
	}
	return errors.Join(differences...)
}

func (r Recording) simulate(ctx context.Context) (*cluster.Result, error) {
	var objects, manifests dump.Reader
	if err := objects.Read(ctx, dumpFile, bytes.NewReader(r.Dump)); err != nil {
		return nil, err
	}
	var changes []cluster.Change
	for _, w := range r.Change.Delete {
		changes = append(changes, cluster.Delete(w))
	}
	if len(r.Change.Apply) > 0 {
		if err := manifests.Read(ctx, manifestsFile, strings.NewReader(separator+strings.Join(r.Change.Apply, separator))); err != nil {
			return nil, err
		}
		changes = append(changes, cluster.Apply(manifests.Objects()))
	}
	for _, s := range r.Change.Scale {
		changes = append(changes, cluster.Scale(s.Workload, s.Replicas))
	}
	switch {
	case r.Change.Remove:
		changes = append(changes, cluster.RemoveNodes(r.Change.Drain...))
	case len(r.Change.Drain) > 0:
		changes = append(changes, cluster.DrainNodes(r.Change.Drain...))
	case len(r.Change.Fail) > 0:
		changes = append(changes, cluster.FailNodes(r.Change.Fail...))
	}
	// The simulation gives a young pod time to get ready. The cluster is at rest, so an
	// hour later its dump is the same, and shows that a broken pod does not.
	options := cluster.SimulateOptions{Options: cluster.Options{Now: r.Time.Add(time.Hour)}, Force: r.Change.Force}
	return cluster.NewSnapshot(objects.Objects()).Simulate(ctx, options, changes...)
}

type podCounts struct{ Ready, Unready int }

// countPods counts, by "namespace/app", the pods that are not terminating.
func countPods(snap *cluster.Snapshot) map[string]podCounts {
	isReady := func(c v1.PodCondition) bool { return c.Type == v1.PodReady && c.Status == v1.ConditionTrue }
	counts := map[string]podCounts{}
	for _, pod := range snap.Objects().Pods {
		app := pod.Namespace + "/" + pod.Labels["app"]
		n := counts[app]
		switch {
		case pod.DeletionTimestamp != nil:
		case slices.ContainsFunc(pod.Status.Conditions, isReady):
			n.Ready++
		default:
			n.Unready++
		}
		counts[app] = n
	}
	return counts
}
