package pdbtest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// VictimsMakeRoom checks that each node's victims are candidates, and that the
// preemptor fits without them.
func VictimsMakeRoom(s Scenario, choose VictimsFunc) error {
	return choose.eachFound(s, func(node string, victims []*v1.Pod) error {
		candidates := s.Candidates(node)
		for _, pod := range victims {
			if !hasPod(candidates, pod) {
				return fmt.Errorf("pod %s is not a candidate", object.Key(pod))
			}
		}
		if !s.Fits(node, victims) {
			return fmt.Errorf("pod %s still does not fit", object.Key(s.Pod))
		}
		return nil
	})
}

// VictimsBreakNoBudget checks that the budgets let all of a node's victims go.
func VictimsBreakNoBudget(s Scenario, choose VictimsFunc) error {
	audit := newAudit(s)
	return choose.eachFound(s, func(_ string, victims []*v1.Pod) error { return audit.check(victims) })
}

// VictimsAreNeeded checks that each victim has to go: with any one of them put
// back, the preemptor no longer fits.
func VictimsAreNeeded(s Scenario, choose VictimsFunc) error {
	return choose.eachFound(s, func(node string, victims []*v1.Pod) error {
		for i, pod := range victims {
			if s.Fits(node, slices.Delete(slices.Clone(victims), i, i+1)) {
				return fmt.Errorf("pod %s could stay", object.Key(pod))
			}
		}
		return nil
	})
}

// VictimsFoundIfAnyAreSafe checks, by brute force, that a node is given up only
// if every set of candidates that makes room breaks a budget. Its time doubles
// with each candidate.
func VictimsFoundIfAnyAreSafe(s Scenario, choose VictimsFunc) error {
	audit := newAudit(s)
	var extend func(node string, victims, rest []*v1.Pod) error
	extend = func(node string, victims, rest []*v1.Pod) error {
		if s.Fits(node, victims) {
			return fmt.Errorf("node %s gets no victims, though %v make room and break no budget", node, names(victims))
		}
		for i, pod := range rest {
			if more := append(slices.Clone(victims), pod); audit.check(more) == nil {
				if err := extend(node, more, rest[i+1:]); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for _, node := range s.NodeNames() {
		if _, found := choose(s, node); !found {
			if err := extend(node, nil, s.Candidates(node)); err != nil {
				return err
			}
		}
	}
	return nil
}

// VictimsIgnoreOrder checks that each node gets the same victims whatever the
// order of the objects, and so of the candidates.
func VictimsIgnoreOrder(s Scenario, choose VictimsFunc) error {
	return law.IgnoresObjectOrder(s.Objects, func(objects pdb.Objects) map[string][]string {
		s.Objects = objects
		return choose.byNode(s)
	})
}

// VictimsKeepInput checks that choosing victims changes nothing in the scenario.
func VictimsKeepInput(s Scenario, choose VictimsFunc) error {
	return law.KeepsInput(s, func() { choose.byNode(s) })
}

// VictimsAgree checks that each node gets the same victims, in any order, as
// from a reference, such as [Victims].
func VictimsAgree(s Scenario, choose, reference VictimsFunc) error {
	return law.Same("the victims differ from the reference's", reference.byNode(s), choose.byNode(s))
}

func (choose VictimsFunc) byNode(s Scenario) map[string][]string {
	byNode := map[string][]string{}
	for _, node := range s.NodeNames() {
		if victims, found := choose(s, node); found {
			byNode[node] = slices.Sorted(slices.Values(names(victims)))
		}
	}
	return byNode
}

func (choose VictimsFunc) eachFound(s Scenario, check func(node string, victims []*v1.Pod) error) error {
	for _, node := range s.NodeNames() {
		if victims, found := choose(s, node); found {
			if err := check(node, victims); err != nil {
				return fmt.Errorf("node %s gets the victims %v, but %w", node, names(victims), err)
			}
		}
	}
	return nil
}
