package cluster

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/pdb"
)

// A drainer evicts and places in turn.
type drainer struct {
	*evictor
	placer placer
	// moves are in the order of the evictor's pods, and gone counts those with a wave.
	moves []Move
	gone  int
	// unplaced holds the move of each replacement that has no node yet.
	unplaced map[*v1.Pod]*Move
	// named holds the names given to replacements.
	named map[Key]bool
	// jobFailures counts the evicted pods of each Job.
	jobFailures map[Key]int32
}

func newDrainer(e *evictor, p placer) *drainer {
	d := &drainer{evictor: e, placer: p, moves: []Move{}, unplaced: map[*v1.Pod]*Move{}, named: map[Key]bool{}, jobFailures: map[Key]int32{}}
	for i, pod := range e.pods {
		d.moves = append(d.moves, Move{Eviction: e.answer.Pods[i], From: pod.Spec.NodeName})
	}
	return d
}

func (d *drainer) run() error {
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
func (d *drainer) nextWave(wave int) (leaving []int) {
	if wave == 1 {
		for i := range d.moves {
			if d.moves[i].Allowed {
				leaving = append(leaving, i)
			}
		}
		return leaving
	}
	if d.gone == len(d.moves) {
		return nil
	}
	ledger, _ := pdb.NewSnapshot(pdb.Objects{Budgets: d.accounts.settled()}).Ledger(pdb.Options{Rules: d.answer.Rules}) // The rules are valid.
	for i, pod := range d.pods {
		if d.moves[i].Wave > 0 {
			continue
		}
		if verdict := ledger.Check(pod); verdict.Allowed() {
			ledger, leaving = ledger.Charge(pod), append(leaving, i)
			d.accounts.debit(pod, d.moves[i].Covering, verdict)
		}
	}
	return leaving
}

// replace deletes the pods, and has their controllers make new ones.
func (d *drainer) replace(leaving []int, wave int) {
	var pods []*v1.Pod
	for _, i := range leaving {
		pods = append(pods, d.pods[i])
	}
	s, gaps := d.placer.snapshot.withoutPodsAndTheirClaims(pods).withVolumesProvisioned(pods, d.placer.options.Now)
	d.placer.notChecked = appendNew(d.placer.notChecked, gaps...)
	for _, i := range leaving {
		pod, move := d.pods[i], &d.moves[i]
		move.Wave, move.LostData, move.NotReplaced = wave, emptyDirsOf(pod), d.whyNotReplaced(pod)
		switch {
		case move.NotReplaced != "":
		case controllerKind(pod) == kindStatefulSet && isUnreachable(s.Node(move.From)):
			move.WhyPending = fmt.Sprintf("not created, as its namesake cannot terminate while %s is unreachable", move.From)
		default:
			replacement := d.replacementOf(pod)
			s = s.With(Objects{PersistentVolumeClaims: s.ephemeralClaims(replacement)})
			move.Replacement, d.unplaced[replacement] = keyOf(replacement), move
		}
	}
	d.placer.restart(s)
}

// placeReplacements also tries those of earlier waves again, since the pods that
// have left since may have been in their way.
func (d *drainer) placeReplacements() error {
	var queue []*queued
	for pod := range d.unplaced {
		queue = append(queue, &queued{pod: pod})
	}
	slices.SortFunc(queue, func(a, b *queued) int {
		return cmp.Or(compareQueued(a, b), cmp.Compare(d.unplaced[a.pod].Wave, d.unplaced[b.pod].Wave), compareByOrdinal(a.pod, b.pod))
	})
	err := d.placer.run(queue, func(done, _ int) { d.placer.options.report(min(d.gone+done, len(d.pods)), len(d.pods)) })
	for _, q := range queue {
		move := d.unplaced[q.pod]
		move.To, move.WhyPending = q.Node, q.Summary
		if q.Node != "" {
			d.accounts.credit(move.Covering)
			delete(d.unplaced, q.pod)
		}
	}
	return err
}

func (d *drainer) conclude(nodes []string) *Drain {
	answer := &Drain{
		Outcome: DrainCompletes, Moves: d.moves, Rules: d.answer.Rules, Budgets: d.answer.Budgets, Growth: d.placer.grower.Growth,
		NotChecked: d.placer.notChecked, Snapshot: d.placer.snapshot.withSettled(d.accounts),
	}
	// strandedUnder names, by budget, a pod whose replacement has no node.
	strandedUnder := map[Key]Key{}
	for _, move := range slices.Backward(d.moves) {
		if move.WhyPending == "" {
			continue
		}
		answer.Outcome = DrainStrands
		for _, key := range move.Covering {
			strandedUnder[key] = move.Pod
		}
	}
	for i := range d.moves {
		move := &d.moves[i]
		if move.Wave > 0 {
			move.Retryable = !move.Allowed
			continue
		}
		answer.Outcome = DrainBlocked
		if move.Retryable && len(move.Budgets) == 1 {
			move.WaitsFor = strandedUnder[move.Budgets[0]]
		}
		for _, key := range move.Budgets {
			move.Retryable = move.Retryable && d.accounts[types.NamespacedName(key)].couldReopen()
		}
	}
	answer.Warnings = d.warnings(nodes)
	return answer
}
