// Package fix suggests small changes that turn a what-if answer from no to yes, such as a
// toleration to add or a quota to raise. It simulates each one, and returns only those that help.
package fix

import (
	"cmp"
	"context"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Kind is what a fix changes.
type Kind string

// The kinds.
const (
	AddToleration     Kind = "AddToleration"
	CorrectSelector   Kind = "CorrectSelector"
	LowerRequest      Kind = "LowerRequest"
	AllowUnavailable  Kind = "AllowUnavailable"
	AddMatchLabelKeys Kind = "AddMatchLabelKeys"
	RaiseQuota        Kind = "RaiseQuota"
	RelaxBudget       Kind = "RelaxBudget"
	Uncordon          Kind = "Uncordon"
	AddNodes          Kind = "AddNodes"
	MovePods          Kind = "MovePods"
)

// A Fix ends one workload's trouble, and causes none for any other.
type Fix struct {
	For cluster.Workload `json:"for"`
	// Kinds has more than one if no single change would do.
	Kinds   []Kind `json:"kinds"`
	Summary string `json:"summary"`
	// Verdict is that of the question once the fix is made. It is yes unless the answer
	// had other troubles or doubts too.
	Verdict verdict.Verdict `json:"verdict"`

	// Patches are the changes to objects. Deleted are the pods to delete after those.
	Patches []Patch       `json:"patches,omitempty"`
	Deleted []cluster.Key `json:"deleted,omitempty"`
	// MovedOff, unless empty, is their node. It is cordoned meanwhile, so that their replacements go elsewhere.
	MovedOff string `json:"movedOff,omitempty"`
	// NewNodes counts the nodes to add, by the node that they are like.
	NewNodes map[string]int `json:"newNodes,omitempty"`
	// Commands make the fix with kubectl, in a POSIX shell. There are none for a manifest that
	// is yet to be applied, for pods that must be created anew, or for new nodes.
	Commands []string `json:"commands,omitempty"`
}

// A Question is a change to a cluster, with the parts set apart that a fix may edit.
// They are made in the order of the fields.
type Question struct {
	Snapshot *cluster.Snapshot
	Options  cluster.SimulateOptions

	// Pods are for [cluster.Schedule], Deleted for [cluster.Delete] and Manifests for [cluster.Apply].
	Pods      []*v1.Pod
	Deleted   []cluster.Workload
	Manifests *cluster.Objects
	Changes   []cluster.Change

	// Answer, unless nil, is the full result of simulating the question. [Suggest] then need not do that again.
	Answer *cluster.Result
}

// AllChanges returns the question as changes for [cluster.Snapshot.Simulate].
func (q Question) AllChanges() []cluster.Change {
	changes := []cluster.Change{cluster.Schedule(q.Pods...)}
	for _, w := range q.Deleted {
		changes = append(changes, cluster.Delete(w))
	}
	if q.Manifests != nil {
		changes = append(changes, cluster.Apply(*q.Manifests))
	}
	return append(changes, q.Changes...)
}

// The search is bounded by these, so it may miss a fix.
const (
	// mostWorkloads is how many workloads get fixes: those whose findings come first.
	mostWorkloads = 5
	// mostFixes is for each workload. mostPods bounds the work: it is about how many pods all trials
	// for one workload may place.
	mostFixes, mostPods = 4, 10_000
	leastTrials         = 4
)

// Suggest returns fixes for the workloads that make the answer no, up to five of them. Each one's smallest comes first.
// Errors are those of [cluster.Snapshot.Simulate].
func Suggest(ctx context.Context, q Question) ([]Fix, error) {
	q.Options.Progress, q.Options.VerdictOnly = nil, false
	answer := q.Answer
	if answer == nil || answer.Snapshot == nil {
		var err error
		if answer, err = q.Snapshot.Simulate(ctx, q.Options, q.AllChanges()...); err != nil {
			return nil, err
		}
	}
	fixes, existing := []Fix{}, sync.OnceValue(q.Snapshot.Objects)
	for _, w := range troubledWorkloads(q.Snapshot, answer) {
		s := &search{Question: q, workload: w, answer: answer, existing: existing, trialsLeft: max(leastTrials, mostPods/max(1, len(answer.Pods)))}
		if err := s.run(ctx); err != nil {
			return nil, err
		}
		slices.SortStableFunc(s.fixes, func(a, b Fix) int { return cmp.Compare(len(a.Kinds), len(b.Kinds)) })
		fixes = append(fixes, s.fixes[:min(len(s.fixes), mostFixes)]...)
	}
	return fixes, nil
}

func troubledWorkloads(before *cluster.Snapshot, answer *cluster.Result) (workloads []cluster.Workload) {
	for _, f := range answer.Findings {
		if w := subjectOf(before, f); f.Effect == verdict.EffectNo && w.Name != "" && !slices.Contains(workloads, w) {
			if workloads = append(workloads, w); len(workloads) == mostWorkloads {
				break
			}
		}
	}
	return workloads
}

// subjectOf returns the workload that a finding is about. It is zero for a node, or for the whole input.
func subjectOf(before *cluster.Snapshot, f verdict.Finding) cluster.Workload {
	var w cluster.Workload
	if w.UnmarshalText([]byte(f.Object)) != nil {
		return cluster.Workload{}
	}
	if pod := before.Pod(w.Namespace, w.Name); w.Kind == "Pod" && pod != nil {
		return before.WorkloadOf(pod)
	}
	return w
}
