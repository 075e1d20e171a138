package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// An Outcome is how a drain ends.
type Outcome string

// The outcomes. If the first two both apply, it is OutcomeBlocked.
const (
	// OutcomeBlocked means that some pod can never be evicted.
	OutcomeBlocked Outcome = "blocked"
	// OutcomeStrands means that some replacement finds no node.
	OutcomeStrands Outcome = "strands"
	// OutcomeDrains means that every pod goes, and every replacement has a node.
	OutcomeDrains Outcome = "drains"
)

// DrainOptions shape [Snapshot.Drain].
type DrainOptions struct {
	Options
	// Remove deletes the nodes in place of cordoning them. A cordoned node still
	// counts as a domain of topology spread, and a deleted one does not.
	Remove bool
}

// A Skipped is a pod that kubectl drain leaves in place.
type Skipped struct {
	Pod    Key    `json:"pod"`
	Reason string `json:"reason"`
}

// Drain cordons the nodes, evicts their pods as far as the budgets allow, and
// places each pod's replacement. A replacement that gets a node becomes ready,
// which reopens its budgets for the next wave of evictions. It preempts no pod.
//
// An error wraps [ErrMissingObject] if the snapshot has neither a node nor pods on
// it. The others are those of [Snapshot.Decide].
func (s *Snapshot) Drain(ctx context.Context, nodes []string, options DrainOptions) (*Evictions, error) {
	pods, skipped, err := s.podsToDrain(nodes)
	if err != nil {
		return nil, err
	}
	e, err := s.newEvictor(ctx, pods, options.Options)
	if err != nil {
		return nil, err
	}
	d := &drain{evictor: e, placer: placer{ctx: ctx, snapshot: s.closed(nodes, skipped, options.Remove), options: options.Options}}
	if err := d.run(); err != nil {
		return nil, err
	}
	for _, pod := range skipped {
		e.answer.Skipped = append(e.answer.Skipped, Skipped{keyOf(pod), whySkipped(pod)})
	}
	d.conclude()
	return e.answer, nil
}

func (s *Snapshot) podsToDrain(nodes []string) (pods, skipped []*v1.Pod, err error) {
	for _, node := range slices.Compact(slices.Sorted(slices.Values(nodes))) {
		on := s.PodsOn(node)
		if node == "" || s.Node(node) == nil && len(on) == 0 {
			return nil, nil, fmt.Errorf("%w: node %s", ErrMissingObject, node)
		}
		for _, pod := range on {
			if whySkipped(pod) != "" {
				skipped = append(skipped, pod)
			} else {
				pods = append(pods, pod)
			}
		}
	}
	return pods, skipped, nil
}

// whySkipped returns "" for a pod that kubectl drain evicts. A DaemonSet of another
// API group, such as OpenKruise's, is an ordinary controller to it.
func whySkipped(pod *v1.Pod) string {
	switch owner := metav1.GetControllerOfNoCopy(pod); {
	case isMirror(pod):
		return "it is a mirror pod"
	case owner != nil && owner.APIVersion == "apps/v1" && owner.Kind == kindDaemonSet && !podstate.Finished(pod):
		return "a DaemonSet controls it"
	default:
		return ""
	}
}

// closed returns the snapshot with the nodes cordoned, or else gone with the pods
// that would have stayed on them.
func (s *Snapshot) closed(names []string, staying []*v1.Pod, remove bool) *Snapshot {
	var nodes []*v1.Node
	for _, name := range names {
		if node := s.Node(name); node != nil {
			nodes = append(nodes, cordoned(node))
		}
	}
	if remove {
		return s.Without(Objects{Nodes: nodes, Pods: staying})
	}
	return s.With(Objects{Nodes: nodes})
}

// cordoned also adds the taint that the node controller gives such a node.
func cordoned(node *v1.Node) *v1.Node {
	closed, taint := *node, v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}
	closed.Spec.Unschedulable = true
	if !slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.MatchTaint(&taint) }) {
		closed.Spec.Taints = append(slices.Clip(node.Spec.Taints), taint)
	}
	return &closed
}

// A drain evicts and places in turn.
type drain struct {
	*evictor
	placer placer
	// unplaced holds the row of each replacement that has no node yet.
	unplaced map[*v1.Pod]*Eviction
	gone     int
}

func (d *drain) run() error {
	d.unplaced = map[*v1.Pod]*Eviction{}
	for wave := 1; ; wave++ {
		leaving := d.nextWave(wave)
		// After an empty first wave, a stale status may still catch up.
		if len(leaving) == 0 && wave > 1 {
			return nil
		}
		d.replace(leaving, wave)
		if err := d.placeReplacements(); err != nil {
			return err
		}
		d.gone += len(leaving)
	}
}

// nextWave returns the positions of the pods that can go now, and debits their budgets.
func (d *drain) nextWave(wave int) (leaving []int) {
	rows := d.answer.Evictions
	if wave == 1 {
		for i := range rows {
			if rows[i].Allowed {
				leaving = append(leaving, i)
			}
		}
		return leaving
	}
	if d.gone == len(rows) {
		return nil
	}
	ledger, _ := pdb.NewSnapshot(pdb.Objects{Budgets: d.reopened()}).Ledger(pdb.Options{Rules: d.answer.Rules}) // The rules are valid.
	for i, pod := range d.pods {
		if rows[i].Wave > 0 {
			continue
		}
		if verdict := ledger.Check(pod); verdict.Allowed() {
			ledger, leaving = ledger.Charge(pod), append(leaving, i)
			d.debit(pod, rows[i].Covering, verdict)
		}
	}
	return leaving
}

// replace deletes the pods, and has their controllers make new ones.
func (d *drain) replace(leaving []int, wave int) {
	var pods []*v1.Pod
	for _, i := range leaving {
		pods = append(pods, d.pods[i])
	}
	s := d.placer.snapshot.withoutPodsAndTheirClaims(pods)
	for _, i := range leaving {
		pod, row := d.pods[i], &d.answer.Evictions[i]
		row.Wave, row.LostData, row.NotReplaced = wave, emptyDirsOf(pod), whyNotReplaced(pod)
		if row.NotReplaced == "" {
			replacement := s.replacementOf(pod)
			s = s.With(Objects{PersistentVolumeClaims: s.ephemeralClaims(replacement)})
			row.Replacement, d.unplaced[replacement] = keyOf(replacement), row
		}
	}
	d.placer.snapshot, d.placer.last = s, lastDecision{}
}

// placeReplacements also tries those of earlier waves again, since the pods that
// have left since may have been in their way.
func (d *drain) placeReplacements() error {
	var queue []*queued
	for pod := range d.unplaced {
		queue = append(queue, &queued{pod: pod})
	}
	slices.SortFunc(queue, func(a, b *queued) int {
		return cmp.Or(compareQueued(a, b), cmp.Compare(d.unplaced[a.pod].Wave, d.unplaced[b.pod].Wave), compareByOrdinal(a.pod, b.pod))
	})
	err := d.placer.run(queue, func(done, _ int) { d.placer.options.report(min(d.gone+done, len(d.pods)), len(d.pods)) })
	for _, q := range queue {
		row := d.unplaced[q.pod]
		row.To, row.Pending = q.Node, q.Summary
		if q.Node != "" {
			d.credit(row.Covering)
			delete(d.unplaced, q.pod)
		}
	}
	return err
}

func (d *drain) conclude() {
	answer := d.answer
	answer.Outcome, answer.NotChecked = OutcomeDrains, d.placer.notChecked
	answer.Snapshot = d.placer.snapshot.With(Objects{Budgets: d.reopened()})
	if len(d.unplaced) > 0 {
		answer.Outcome = OutcomeStrands
	}
	for i := range answer.Evictions {
		row := &answer.Evictions[i]
		row.From = d.pods[i].Spec.NodeName
		if row.Wave > 0 {
			row.Retryable = !row.Allowed
			continue
		}
		answer.Outcome = OutcomeBlocked
		for _, key := range row.Budgets {
			row.Retryable = row.Retryable && d.accounts[types.NamespacedName(key)].couldReopen()
		}
	}
}
