package pdbtest_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/pdb/pdbtest"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 100) }

// A lawCase is a law, with implementations that must fail it.
type lawCase[Func any] struct {
	law   func(pdbtest.Scenario, Func) error
	wrong map[string]Func
}

func runLaws[Func any](t *testing.T, library Func, cases map[string]lawCase[Func]) {
	for name, c := range cases {
		t.Run(name+"/holds for the library", rapid.MakeCheck(func(t *rapid.T) {
			if err := c.law(pdbtest.Scenarios().Draw(t, "scenario"), library); err != nil {
				t.Fatal(err)
			}
		}))
		for fault, wrong := range c.wrong {
			t.Run(name+"/catches one that "+fault, func(t *testing.T) {
				for seed := range 500 {
					if err := c.law(pdbtest.Scenarios().Example(seed), wrong); err != nil {
						t.Logf("at seed %d: %.200v", seed, err)
						return
					}
				}
				t.Error("no scenario shows the fault")
			})
		}
	}
}

// altered is the library's ledger, shown each pod through alter.
type altered struct {
	pdbtest.Ledger
	alter func(*v1.Pod) *v1.Pod
}

func (l altered) Allows(pod *v1.Pod) bool { return l.Ledger.Allows(l.alter(pod)) }

func (l altered) Charge(pod *v1.Pod) pdbtest.Ledger {
	return altered{l.Ledger.Charge(l.alter(pod)), l.alter}
}

func alteringCopies(change func(*v1.Pod)) pdbtest.LedgerFunc {
	return func(s pdbtest.Scenario) pdbtest.Ledger {
		return altered{pdbtest.NewLedger(s), func(pod *v1.Pod) *v1.Pod {
			pod = pod.DeepCopy()
			change(pod)
			return pod
		}}
	}
}

type forgetful struct{ pdbtest.Ledger }

func (l forgetful) Charge(*v1.Pod) pdbtest.Ledger { return l }

type inPlace struct{ pdbtest.Ledger }

func (l *inPlace) Charge(pod *v1.Pod) pdbtest.Ledger {
	l.Ledger = l.Ledger.Charge(pod)
	return l
}

func newInPlace(s pdbtest.Scenario) pdbtest.Ledger { return &inPlace{pdbtest.NewLedger(s)} }

func TestLedgerLaws(t *testing.T) {
	runLaws(t, pdbtest.LedgerFunc(pdbtest.NewLedger), map[string]lawCase[pdbtest.LedgerFunc]{
		"NeverOverspends": {pdbtest.LedgerNeverOverspends, map[string]pdbtest.LedgerFunc{
			"forgets its charges": func(s pdbtest.Scenario) pdbtest.Ledger { return forgetful{pdbtest.NewLedger(s)} },
			"skips unlabelled pods": alteringCopies(func(pod *v1.Pod) {
				if len(pod.Labels) == 0 {
					pod.Namespace = "unguarded"
				}
			}),
			"takes an empty selector for none": func(s pdbtest.Scenario) pdbtest.Ledger {
				s.Objects.Budgets = slices.DeleteFunc(slices.Clone(s.Objects.Budgets), func(b *policyv1.PodDisruptionBudget) bool { return b.Spec.Selector.Size() == 0 })
				return pdbtest.NewLedger(s)
			},
		}},
		"RefusesOnlyWithCause": {pdbtest.LedgerRefusesOnlyWithCause, map[string]pdbtest.LedgerFunc{
			"ignores disruptedPods": alteringCopies(func(pod *v1.Pod) { pod.Name += "-unlisted" }),
			"charges a pod twice": func(s pdbtest.Scenario) pdbtest.Ledger {
				var offers string
				return alteringCopies(func(pod *v1.Pod) {
					offers += "|"
					pod.UID = types.UID(offers)
				})(s)
			},
		}},
		"KeepsNamespacesApart": {pdbtest.LedgerKeepsNamespacesApart, map[string]pdbtest.LedgerFunc{
			"remembers answers by labels": func(s pdbtest.Scenario) pdbtest.Ledger {
				first := map[string]string{}
				return alteringCopies(func(pod *v1.Pod) {
					key := pod.Labels["app"] + "," + pod.Labels["tier"]
					first[key] = cmp.Or(first[key], pod.Namespace)
					pod.Namespace = first[key]
				})(s)
			},
		}},
		"IgnoresOrder": {pdbtest.LedgerIgnoresOrder, map[string]pdbtest.LedgerFunc{
			"heeds the first budget only": func(s pdbtest.Scenario) pdbtest.Ledger {
				s.Objects.Budgets = s.Objects.Budgets[:min(1, len(s.Objects.Budgets))]
				return pdbtest.NewLedger(s)
			},
		}},
		"Agrees": {func(s pdbtest.Scenario, newLedger pdbtest.LedgerFunc) error {
			return pdbtest.LedgerAgrees(s, newLedger, newInPlace)
		}, map[string]pdbtest.LedgerFunc{
			"takes every pod for running": alteringCopies(func(pod *v1.Pod) { pod.Status.Phase = v1.PodRunning }),
		}},
		"UnchangedByUse": {pdbtest.LedgerUnchangedByUse, map[string]pdbtest.LedgerFunc{"charges in place": newInPlace}},
		"KeepsInput": {pdbtest.LedgerKeepsInput, map[string]pdbtest.LedgerFunc{
			"marks the pods that it sees": func(s pdbtest.Scenario) pdbtest.Ledger {
				return altered{pdbtest.NewLedger(s), func(pod *v1.Pod) *v1.Pod {
					pod.Annotations = map[string]string{"seen": ""}
					return pod
				}}
			},
		}},
	})
}

func TestALedgerThatChargesInPlaceObeysTheOtherLaws(t *testing.T) {
	for seed := range 30 {
		s := pdbtest.Scenarios().Example(seed)
		if err := errors.Join(pdbtest.LedgerNeverOverspends(s, newInPlace), pdbtest.LedgerRefusesOnlyWithCause(s, newInPlace),
			pdbtest.LedgerKeepsNamespacesApart(s, newInPlace), pdbtest.LedgerIgnoresOrder(s, newInPlace), pdbtest.LedgerKeepsInput(s, newInPlace)); err != nil {
			t.Fatal(err)
		}
	}
}

// byUID is a right ledger that tells pods apart by their UIDs alone.
type byUID struct {
	pdbtest.Ledger
	gone []types.UID
}

func (l byUID) Allows(pod *v1.Pod) bool {
	return slices.Contains(l.gone, pod.UID) || l.Ledger.Allows(pod)
}

func (l byUID) Charge(pod *v1.Pod) pdbtest.Ledger {
	if slices.Contains(l.gone, pod.UID) {
		return l
	}
	return byUID{l.Ledger.Charge(pod), append(slices.Clip(l.gone), pod.UID)}
}

func TestALedgerMayKnowPodsByUID(t *testing.T) {
	newLedger := func(s pdbtest.Scenario) pdbtest.Ledger { return byUID{Ledger: pdbtest.NewLedger(s)} }
	for seed := range 30 {
		s := pdbtest.Scenarios().Example(seed)
		if err := errors.Join(pdbtest.LedgerNeverOverspends(s, newLedger), pdbtest.LedgerKeepsNamespacesApart(s, newLedger)); err != nil {
			t.Fatal(err)
		}
	}
}

// withoutSearch is kube-scheduler's procedure alone.
func withoutSearch(bestEffort bool) pdbtest.VictimsFunc {
	return func(s pdbtest.Scenario, node string) ([]*v1.Pod, bool) {
		ledger, _ := pdb.NewSnapshot(s.Objects).Ledger(s.Options)
		fits := func(_ context.Context, victims []*v1.Pod) (bool, error) { return s.Fits(node, victims), nil }
		plan, _ := ledger.SelectVictims(context.Background(), node, s.Candidates(node), fits, pdb.SearchOptions{BestEffort: bestEffort, MaxCalls: new(0)})
		return plan.Victims, plan.Found()
	}
}

func TestVictimLaws(t *testing.T) {
	runLaws(t, pdbtest.VictimsFunc(pdbtest.Victims), map[string]lawCase[pdbtest.VictimsFunc]{
		"MakeRoom": {pdbtest.VictimsMakeRoom, map[string]pdbtest.VictimsFunc{
			"stops one short": func(s pdbtest.Scenario, node string) ([]*v1.Pod, bool) {
				victims, found := pdbtest.Victims(s, node)
				return victims[:max(0, len(victims)-1)], found
			},
			"ignores priority": func(s pdbtest.Scenario, node string) ([]*v1.Pod, bool) {
				s.Pod = s.Pod.DeepCopy()
				*s.Pod.Spec.Priority++
				return pdbtest.Victims(s, node)
			},
		}},
		"BreakNoBudget":     {pdbtest.VictimsBreakNoBudget, map[string]pdbtest.VictimsFunc{"only prefers budgets": withoutSearch(true)}},
		"FoundIfAnyAreSafe": {pdbtest.VictimsFoundIfAnyAreSafe, map[string]pdbtest.VictimsFunc{"is greedy": withoutSearch(false)}},
		"Agree": {func(s pdbtest.Scenario, choose pdbtest.VictimsFunc) error {
			return pdbtest.VictimsAgree(s, choose, pdbtest.Victims)
		}, map[string]pdbtest.VictimsFunc{"does not search": withoutSearch(false)}},
		"AreNeeded": {pdbtest.VictimsAreNeeded, map[string]pdbtest.VictimsFunc{
			"takes every candidate": func(s pdbtest.Scenario, node string) ([]*v1.Pod, bool) { return s.Candidates(node), true },
		}},
		"IgnoreOrder": {pdbtest.VictimsIgnoreOrder, map[string]pdbtest.VictimsFunc{
			"takes the first candidate": func(s pdbtest.Scenario, node string) ([]*v1.Pod, bool) {
				candidates := s.Candidates(node)
				return candidates[:min(1, len(candidates))], true
			},
		}},
		"KeepInput": {pdbtest.VictimsKeepInput, map[string]pdbtest.VictimsFunc{
			"sorts the pods in place": func(s pdbtest.Scenario, node string) ([]*v1.Pod, bool) {
				slices.SortFunc(s.Objects.Pods, func(a, b *v1.Pod) int { return cmp.Compare(b.Name, a.Name) })
				return pdbtest.Victims(s, node)
			},
		}},
	})
}

func TestDumpReadsBack(t *testing.T) {
	for seed := range 10 {
		s := pdbtest.Scenarios().Example(seed)
		want := s.Objects
		want.Pods = append(slices.Clone(want.Pods), s.Pod)
		dump := s.GoString()
		if err := errors.Join(
			law.Same("objects", manifest.Format(want), manifest.Format(fixture.Parse[pdb.Objects](t, dump))),
			law.Same("nodes", s.NodeNames(), fixture.Parse[pdbtest.Scenario](t, dump).NodeNames()),
		); err != nil {
			t.Fatal(err)
		}
		if command := "\n# explain -f FILE -rules " + string(s.Options.Rules) + " -evict "; !strings.HasPrefix(dump, command) {
			t.Errorf("the dump does not start with %q:\n%.200s", command, dump)
		}
	}
}

func TestInvalidOptionsAllowNothing(t *testing.T) {
	s := pdbtest.Scenarios().Example(0)
	s.Objects.Budgets, s.Options.Rules = nil, "unknown"
	_, found := pdbtest.Victims(s, "n0")
	if pod := s.Evictions[0]; found || pdbtest.NewLedger(s).Charge(pod).Allows(pod) {
		t.Error("a pod may go under unknown rules")
	}
}
