package storagekit

import (
	"fmt"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// Laws are those that read the same for both policies. Each kit documents them
// under the same names, and says here how to handle its own type of scenario.
type Laws[Scenario, Objects any] struct {
	Nodes func(Scenario) []string
	// Fields points into a scenario.
	Fields func(*Scenario) (*Objects, *[]*volume.Reservation)
	// Reserve is the library's own.
	Reserve func(Scenario, string) *volume.Reservation
}

// FilterIgnoresOrder reorders the objects.
func (l Laws[S, O]) FilterIgnoresOrder(s S, filter func(S) []string) error {
	return ignoresObjectOrder(l, s, sorted(filter))
}

// FilterIgnoresOwnReservation adds the pod's reservation on each node in turn.
func (l Laws[S, O]) FilterIgnoresOwnReservation(s S, filter func(S) []string) error {
	want := sorted(filter)(s)
	for _, r := range l.reservations(s) {
		if err := law.Same("the answer changed with the pod's own reservation on node "+r.Node, want, sorted(filter)(l.holding(s, r))); err != nil {
			return err
		}
	}
	return nil
}

// FilterRecoversOnRelease adds and then releases another pod's reservation.
func (l Laws[S, O]) FilterRecoversOnRelease(s S, filter func(S) []string) error {
	return recoversOnRelease(l, s, sorted(filter))
}

// FilterAgrees compares the nodes in any order.
func (Laws[S, O]) FilterAgrees(s S, filter, reference func(S) []string) error {
	return law.Same("the nodes that pass differ from the reference's", sorted(reference)(s), sorted(filter)(s))
}

// ScoreIgnoresOrder reorders the nodes, and then the objects.
func (l Laws[S, O]) ScoreIgnoresOrder(s S, score func(S, []string) []int64) error {
	if err := law.IgnoresNodeOrder(l.Nodes(s), func(nodes []string) []int64 { return score(s, nodes) }); err != nil {
		return err
	}
	return ignoresObjectOrder(l, s, l.byNode(score))
}

// ScoreRecoversOnRelease adds and then releases another pod's reservation.
func (l Laws[S, O]) ScoreRecoversOnRelease(s S, score func(S, []string) []int64) error {
	return recoversOnRelease(l, s, l.byNode(score))
}

// ScoreAgrees compares the scores by node.
func (l Laws[S, O]) ScoreAgrees(s S, score, reference func(S, []string) []int64) error {
	return law.Same("the scores differ from the reference's", l.byNode(reference)(s), l.byNode(score)(s))
}

// ReserveMatchesFilter checks that just the feasible nodes give a reservation.
func (l Laws[S, O]) ReserveMatchesFilter(s S, reserve func(S, string) *volume.Reservation, filter func(S) []string) error {
	feasible := filter(s)
	for _, node := range l.Nodes(s) {
		switch r, passes := reserve(s, node), slices.Contains(feasible, node); {
		case passes && r == nil:
			return fmt.Errorf("node %s passes the filter, but gives no reservation", node)
		case !passes && r != nil:
			return fmt.Errorf("node %s is refused by the filter, but gives a reservation", node)
		case passes && r.Node != node:
			return fmt.Errorf("the reservation for node %s is on node %s", node, r.Node)
		}
	}
	return nil
}

func ignoresObjectOrder[S, O, Answer any](l Laws[S, O], s S, answer func(S) Answer) error {
	objects, _ := l.Fields(&s)
	return law.IgnoresObjectOrder(*objects, func(reordered O) Answer {
		*objects = reordered
		return answer(s)
	})
}

func recoversOnRelease[S, O, Answer any](l Laws[S, O], s S, answer func(S) Answer) error {
	want := answer(s)
	for _, rival := range l.reservations(s) {
		rival.Pod.Namespace += "-rival"
		answer(l.holding(s, rival))
		if err := law.Same("the answer changed after a reservation on node "+rival.Node+" was released", want, answer(s)); err != nil {
			return err
		}
	}
	return nil
}

// reservations returns the pod's own on each node that takes it.
func (l Laws[S, O]) reservations(s S) (all []*volume.Reservation) {
	for _, node := range l.Nodes(s) {
		if r := l.Reserve(s, node); r != nil {
			all = append(all, r)
		}
	}
	return all
}

func (l Laws[S, O]) holding(s S, r *volume.Reservation) S {
	_, held := l.Fields(&s)
	*held = append(slices.Clip(*held), r)
	return s
}

func (l Laws[S, O]) byNode(score func(S, []string) []int64) func(S) map[string]int64 {
	return func(s S) map[string]int64 { return law.ByNode(l.Nodes(s), score(s, l.Nodes(s))) }
}

func sorted[S any](filter func(S) []string) func(S) []string {
	return func(s S) []string { return slices.Sorted(slices.Values(filter(s))) }
}

// StillPass checks that every node of before is in after. change ends the message.
func StillPass(before, after []string, change string) error {
	for _, node := range before {
		if !slices.Contains(after, node) {
			return fmt.Errorf("node %s passes, but not %s", node, change)
		}
	}
	return nil
}

// Comments lists reservations, which no manifest can hold, for a dump.
func Comments(reservations []*volume.Reservation) string {
	var text string
	for _, r := range reservations {
		if r != nil {
			text += manifest.Comment(fmt.Sprintf("Not in this file: reservation %+v", *r))
		}
	}
	return text
}
