package cluster

import (
	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// An Answer is what every answer starts with.
type Answer struct {
	Verdict verdict.Verdict `json:"verdict"`
	// Findings are the reasons for the verdict, and notes. The most serious come first.
	Findings []verdict.Finding `json:"findings"`
}

func (s *Snapshot) newAnswer(options *Options, findings []verdict.Finding) Answer {
	all := append(append([]verdict.Finding{}, s.inputFindings(options)...), findings...)
	verdict.Sort(all)
	return Answer{verdict.Of(all), all}
}

// A Result is how a change ends.
type Result struct {
	Answer
	// Workloads has each one that the change named or affected.
	Workloads map[Workload]WorkloadResult `json:"workloads"`
	// Pods are those that the question is about, in the order in which the scheduler
	// first tried them.
	Pods []Placement `json:"placements"`

	// These are zero unless nodes were drained. Moves has one entry for each pod that the
	// drain tries to evict, and Skipped are the pods that kubectl drain leaves on their nodes.
	Outcome DrainOutcome `json:"outcome,omitzero"`
	Moves   []Move       `json:"evictions,omitzero"`
	Rules   pdb.Rules    `json:"rules,omitzero"`
	Skipped []Skipped    `json:"skipped,omitempty"`
	Budgets []Budget     `json:"budgets,omitzero"`

	Growth
	// Warnings and NotChecked are views of the findings. Warnings say why a real drain may end worse
	// than its outcome, and NotChecked what was not judged.
	Warnings   []string `json:"warnings,omitempty"`
	NotChecked []string `json:"notChecked,omitempty"`
	// Snapshot is the cluster at the end. Drained nodes are still cordoned; to uncordon
	// one, add the earlier snapshot's node again with [Snapshot.With].
	Snapshot *Snapshot `json:"-"`
}

// A WorkloadResult is where a workload ends.
type WorkloadResult struct {
	Desired int `json:"desired"`
	// Ready counts the ready pods of all revisions, and Updated those of the newest.
	Ready   int `json:"ready"`
	Updated int `json:"updated"`
	// LowestReady is the fewest ready pods that it had on the way.
	LowestReady int `json:"lowestReady"`
	// Why says what stalled it, or what was not tried.
	Why string `json:"why,omitempty"`
	// Steps count its ready pods at the start, and after each change of that number.
	Steps []Step `json:"steps,omitempty"`
}

// A Step counts a workload's ready pods at one moment: those that were ready at the start,
// and those that have become so since.
type Step struct {
	Old int `json:"old"`
	New int `json:"new"`
}

// A Placement is where one pod went.
type Placement struct {
	Pod      Key      `json:"pod"`
	Workload Workload `json:"workload"`
	Node     string   `json:"node,omitempty"`
	// Summary says why a pod has no node, or why it does not run on the one that it has.
	Summary string `json:"summary,omitempty"`
	// Volumes has the volume of each of the pod's claims, or "" for one that is yet to be provisioned.
	Volumes map[string]string `json:"volumes,omitempty"`
	// OnNewNode says, by template, why a copy of it would refuse a pod that has no node.
	OnNewNode map[string]string `json:"onNewNode,omitempty"`
	// WaitsFor is the earlier pod of a StatefulSet that has no node or is not ready, so
	// that this one would not be created. Only [Snapshot.Place] lists such a pod.
	WaitsFor Key `json:"waitsFor,omitzero"`
	// Retries counts the passes over the queue before the one that placed the pod.
	Retries int `json:"retries,omitempty"`
}

// A Growth is the nodes that a question added.
type Growth struct {
	// Added counts the new nodes by template. NewNodes names them in order, and
	// TemplateOf gives the template of each.
	Added      map[string]int    `json:"added,omitempty"`
	NewNodes   []string          `json:"newNodes,omitempty"`
	TemplateOf map[string]string `json:"templateOf,omitempty"`
	// AtLimit is set if one more node would have helped, but MaxNodes was reached.
	AtLimit bool `json:"atLimit,omitempty"`
}

// Unplaced counts the pods that have no node.
func (r *Result) Unplaced() (n int) {
	for i := range r.Pods {
		if r.Pods[i].Node == "" {
			n++
		}
	}
	return n
}

func newResult(o *simulation.Outcome, options *SimulateOptions) *Result {
	after := &Snapshot{objects: o.State}
	r := &Result{
		Answer: after.newAnswer(&options.Options, o.Findings), Workloads: map[Workload]WorkloadResult{}, Pods: []Placement{},
		Growth:   Growth{Added: map[string]int{}, TemplateOf: map[string]string{}, AtLimit: o.AtLimit},
		Snapshot: after,
	}
	if options.VerdictOnly {
		r.Snapshot = nil // Its budgets have not been counted again.
	}
	r.NotChecked = verdict.Unjudged(r.Findings)
	for _, w := range o.Workloads {
		result := WorkloadResult{Desired: w.Desired, Ready: w.Ready, Updated: w.Updated, LowestReady: w.LowestReady, Why: w.Why}
		for _, step := range w.Steps {
			result.Steps = append(result.Steps, Step(step))
		}
		r.Workloads[Workload(w.Ref)] = result
	}
	for _, p := range o.Pods {
		if p.Exists {
			r.Pods = append(r.Pods, newPlacement(o.State, p))
		}
	}
	for _, node := range o.NewNodes {
		r.Added[node.Template]++
		r.NewNodes, r.TemplateOf[node.Name] = append(r.NewNodes, node.Name), node.Template
	}
	if o.Drain != nil {
		r.addDrain(o.Drain, options.evictionRules())
	}
	return r
}

func newPlacement(s *state.State, p simulation.PodResult) Placement {
	placement := Placement{Pod: keyOf(p.Pod), Workload: Workload(p.Workload), Summary: p.Why, OnNewNode: p.OnNewNode, Retries: p.Retries}
	if p.WaitsFor != nil {
		placement.WaitsFor = keyOf(p.WaitsFor)
	}
	if p.Exists && p.Pod.Spec.NodeName != "" {
		placement.Node = p.Pod.Spec.NodeName
		for claim := range volumes.ClaimsOf(s, p.Pod) {
			placement.Volumes = merge.Maps(placement.Volumes, map[string]string{claim.Name: claim.Spec.VolumeName})
		}
	}
	return placement
}
