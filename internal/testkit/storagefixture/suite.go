package storagefixture

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// A Snapshot is either policy's.
type Snapshot[S, Objects any] interface {
	With(Objects) S
	Without(Objects) S
	SpentReservations() []*volume.Reservation
}

// An Evaluation is either policy's.
type Evaluation interface {
	Filter(node string) volume.Reason
	Feasible() []string
	Score(nodes []string) []int64
	Reserve(node string) (*volume.Reservation, error)
}

// A Suite holds the properties that both policies have. Objects must have a
// field Reservations.
type Suite[Objects any, S Snapshot[S, Objects], E Evaluation, Explanation fmt.Stringer] struct {
	// Draw returns a scenario, with its options bound into evaluate.
	Draw        func(*rapid.T) (objects Objects, pod *v1.Pod, evaluate func(S, *v1.Pod) (E, error))
	NewSnapshot func(Objects) S
	Explain     func(E, []string) []Explanation
}

// An answer is all that a snapshot says about a pod.
type answer[Explanation any] struct {
	Error        string
	Feasible     []string
	Scores       []int64
	Explanations []Explanation
}

func nodeNames() []string { return []string{"n0", "n1", "n2", "n3", "n0", "unknown", ""} }

func (s Suite[Objects, S, E, Explanation]) answer(eval E, err error) answer[Explanation] {
	if err != nil {
		return answer[Explanation]{Error: err.Error()}
	}
	return answer[Explanation]{"", eval.Feasible(), eval.Score(nodeNames()), s.Explain(eval, nodeNames())}
}

func reservationsIn[Objects any](objects *Objects) *[]*volume.Reservation {
	return reflect.ValueOf(objects).Elem().FieldByName("Reservations").Addr().Interface().(*[]*volume.Reservation)
}

func holding[Objects any](reservations ...*volume.Reservation) (objects Objects) {
	*reservationsIn(&objects) = reservations
	return objects
}

// drawReservation reserves for the pod, and passes the result off as that of a pod
// with the same claims, or with those of others.
func drawReservation[E Evaluation](t *rapid.T, eval E, err error) []*volume.Reservation {
	if err != nil {
		return nil
	}
	r, err := eval.Reserve(draw.Pick(t, "reserve on", nodeNames()...))
	if err != nil {
		return nil
	}
	r.Pod.Name = draw.Pick(t, "reserve for", "p0", "p1", r.Pod.Name)
	for i := range r.Volumes {
		r.Volumes[i].Name = draw.Pick(t, "claim", "other0", "other1", r.Volumes[i].Name)
	}
	return List(r)
}

// UpdatesEqualARebuild mixes the objects of two scenarios, whose names collide, in
// and out of a snapshot.
func (s Suite[Objects, S, E, Explanation]) UpdatesEqualARebuild(t *rapid.T) {
	held, pod, evaluate := s.Draw(t)
	first := held
	other, _, _ := s.Draw(t)
	snap := s.NewSnapshot(held)
	for range rapid.IntRange(1, 8).Draw(t, "steps") {
		var change Objects
		change = fixture.With(change, fixture.Some(t, draw.Pick(t, "source", first, other)))
		eval, err := evaluate(snap, pod)
		old, before, reservations := snap, s.answer(eval, err), drawReservation(t, eval, err)
		*reservationsIn(&change) = reservations
		kept := slices.DeleteFunc(slices.Clone(*reservationsIn(&held)), func(r *volume.Reservation) bool {
			return len(reservations) > 0 && r.Pod == reservations[0].Pod
		})
		if draw.OneIn(t, "remove", 3) {
			snap, held = snap.Without(change), fixture.Without(held, change)
		} else {
			snap, held, kept = snap.With(change), fixture.With(held, change), append(kept, reservations...)
		}
		*reservationsIn(&held) = kept
		rebuilt := s.NewSnapshot(held)
		Same(t, "after an update", s.answer(evaluate(snap, pod)), s.answer(evaluate(rebuilt, pod)))
		Same(t, "spent reservations", snap.SpentReservations(), rebuilt.SpentReservations())
		Same(t, "the old snapshot", s.answer(evaluate(old, pod)), before)
	}
}

// ReleaseRestoresEveryAnswer holds a reservation, and releases it by its pod alone.
func (s Suite[Objects, S, E, Explanation]) ReleaseRestoresEveryAnswer(t *rapid.T) {
	objects, pod, evaluate := s.Draw(t)
	snap := s.NewSnapshot(objects)
	eval, err := evaluate(snap, pod)
	for _, r := range drawReservation(t, eval, err) {
		released := snap.With(holding[Objects](r)).Without(holding[Objects](&volume.Reservation{Pod: r.Pod}))
		Same(t, "after the release", s.answer(evaluate(released, pod)), s.answer(eval, err))
	}
}

// ForksConcurrently has many goroutines read and fork one snapshot and evaluation.
func (s Suite[Objects, S, E, Explanation]) ForksConcurrently(t *rapid.T) {
	objects, pod, evaluate := s.Draw(t)
	other, _, _ := s.Draw(t)
	twin, err := evaluate(s.NewSnapshot(objects), pod)
	Must(t, err)
	want, reservations := s.answer(twin, nil), holding[Objects](drawReservation(t, twin, nil)...)
	fork := func(snap S) answer[Explanation] {
		return s.answer(evaluate(snap.With(reservations).Without(other).With(other), pod))
	}
	wantFork := fork(s.NewSnapshot(objects))

	snap := s.NewSnapshot(objects)
	eval, _ := evaluate(snap, pod)
	faults := make([]error, 8)
	var group sync.WaitGroup
	for i := range faults {
		group.Go(func() {
			faults[i] = errors.Join(
				same("a fork", wantFork, fork(snap)),
				same("the shared evaluation", want, s.answer(eval, nil)),
				same("the shared snapshot", want, s.answer(evaluate(snap, pod))))
		})
	}
	group.Wait()
	Must(t, errors.Join(faults...))
}

// Survives calls every entry point on objects that may be malformed, and checks that
// the answers agree with each other. It returns the evaluation, if there is one.
func (s Suite[Objects, S, E, Explanation]) Survives(t *rapid.T, objects Objects, pod *v1.Pod, evaluate func(S, *v1.Pod) (E, error)) (eval E, ok bool) {
	var none Objects
	snap := s.NewSnapshot(objects)
	Same(t, "after removing and adding everything", s.answer(evaluate(snap.Without(objects).With(objects), pod)), s.answer(evaluate(snap, pod)))
	Same(t, "after removing everything", s.answer(evaluate(snap.Without(objects), Pod("p"))), s.answer(evaluate(s.NewSnapshot(none), Pod("p"))))
	snap.Without(holding[Objects](snap.SpentReservations()...))

	eval, err := evaluate(snap, pod)
	if errors.Is(err, volume.ErrInvalidPod) || errors.Is(err, volume.ErrMissingObject) || errors.Is(err, volume.ErrInvalidOptions) {
		return eval, false
	}
	Must(t, err)
	Must(t, law.InRange(nodeNames(), eval.Score(nodeNames())))
	for i, x := range s.Explain(eval, nodeNames()) {
		node := nodeNames()[i]
		r, err := eval.Reserve(node)
		Same(t, "fits", List(eval.Filter(node).Fits(), r != nil, !errors.Is(err, volume.ErrDoesNotFit)), slices.Repeat(List(slices.Contains(eval.Feasible(), node)), 3))
		Same(t, "has a text", x.String() != "", true)
	}
	return eval, true
}

// FilterDoesNotAllocate checks Filter, and that Score allocates the same for a list
// a hundred times as long.
func FilterDoesNotAllocate(t *testing.T, eval Evaluation, nodes ...string) {
	t.Helper()
	Same(t, "Filter's allocations", testing.AllocsPerRun(20, func() {
		for _, node := range nodes {
			eval.Filter(node)
		}
	}), 0)
	many := slices.Repeat(nodes, 100)
	Same(t, "Score's allocations", testing.AllocsPerRun(5, func() { eval.Score(many) }), testing.AllocsPerRun(5, func() { eval.Score(nodes) }))
}

// CheckLaw checks that the library obeys a law of a kit, and that the law can fail.
func CheckLaw[Scenario, Func any](t *testing.T, scenarios *rapid.Generator[Scenario], holds func(Scenario, Func) error, right, wrong Func) {
	rapid.Check(t, func(t *rapid.T) { Must(t, holds(scenarios.Draw(t, "scenario"), right)) })
	CheckLawFails(t, scenarios, holds, wrong)
}

// CheckLawFails checks that some scenario catches a wrong implementation.
func CheckLawFails[Scenario, Func any](t *testing.T, scenarios *rapid.Generator[Scenario], holds func(Scenario, Func) error, wrong Func) {
	for seed := range 300 {
		if holds(scenarios.Example(seed), wrong) != nil {
			return
		}
	}
	t.Error("the wrong implementation passes")
}

// Unselected returns the claims as if no scheduler had annotated them.
func Unselected(claims []*v1.PersistentVolumeClaim) []*v1.PersistentVolumeClaim {
	claims = slices.Clone(claims)
	for i := range claims {
		claims[i] = claims[i].DeepCopy()
		storagekit.Select(claims[i], "")
	}
	return claims
}
