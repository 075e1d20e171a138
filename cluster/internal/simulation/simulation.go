// Package simulation plays a cluster forward after a change. Its actors take turns
// until nothing moves:
//
//   - the controllers create and delete pods, each of which passes admission;
//   - the scheduler works through its queue, and preempts;
//   - the kubelets start the pods that are bound, and end those that are deleted;
//   - once all of them rest, the drainer evicts what the budgets allow;
//   - once that rests too, the autoscaler adds nodes for the pods that fit nowhere.
//
// Time is rounds, not seconds. The order within a round is the one that a real race
// ordinarily takes: the scheduler tries a new pod while the pod that it replaces is still
// terminating. An actor is woken only by what concerns it, so the cost follows what
// moves and not the size of the cluster.
package simulation

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/cluster/internal/budgets"
	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// MaxPods is the most pods that Kubernetes supports in one cluster, and so the most that
// the workloads of one change may ask for.
const MaxPods = 150_000

// ErrInvalidWorkload means a workload whose pods cannot be made.
var ErrInvalidWorkload = errors.New("invalid workload")

// A Mode says which actors play.
type Mode int

// The modes.
const (
	// Whole plays all of them.
	Whole Mode = iota
	// GivenPods schedules only the pods of [Simulation.Schedule], and preempts none.
	GivenPods
	// Resumed goes on from a Backlog. It is Whole, but preempts no pod.
	Resumed
	// Backlog plays the controllers alone, and lets them create every pod that they want.
	Backlog
	// Diagnosis plays all but the scheduler, to see what else holds a workload back.
	Diagnosis
)

// Options shape a simulation. They must be valid.
type Options struct {
	Mode        Mode
	Scheduler   *framework.Scheduler
	BudgetRules pdb.Rules
	// Force accepts the loss of pods that have no controller, of Jobs, and of local volumes.
	Force bool
	// Deletes is set if the changes delete a workload.
	Deletes bool
	// VerdictOnly stops at the first finding that says no, and makes no other text.
	VerdictOnly bool
	// Templates are the types of node that may be added, up to MaxNodes in all.
	Templates []*v1.Node
	// ChooseNodes, unless nil, orders nodes for the pods that fit nowhere, in place of Templates.
	ChooseNodes func(s *state.State, waiting []*v1.Pod) ([]NodeOrder, error)
	MaxNodes    int
	Progress    func(done, total int)
}

// A Simulation is a cluster that is being changed. Make the changes, and then call Run.
type Simulation struct {
	//nolint:containedctx // a simulation lives for one call
	ctx context.Context
	Options
	start, state *state.State

	manager   *controllers.Manager
	workloads map[state.Ref]*workload
	// touched has the workloads in the order in which they were first concerned.
	touched []*workload
	// awake are the workloads whose controllers have something new to look at.
	awake []*workload
	// refused are those whose controllers could not create a pod.
	refused []*workload
	// stepped are those whose ready pods have changed since the last step was recorded.
	stepped []*workload
	pods    map[types.NamespacedName]*pod
	// written are the pods of the state that are not as they were at the start.
	written map[*v1.Pod]bool
	// lastNumber holds, by namespace and generateName, the number in the last name made.
	lastNumber map[types.NamespacedName]int
	// unborn are the caller's pods that their StatefulSet would not create yet.
	unborn []*pod
	// later are the steps that follow once the change has settled, such as Helm's post hooks.
	later []func() error

	// chance draws the order of evictions and of the queue. It is nil unless the scheduler has a seed.
	chance     *rand.Rand
	queue      queue
	gangs      gangs
	kubelets   kubelets
	drain      *drain
	autoscaler autoscaler
	// staleBudgets are those whose pods have changed since their status was written.
	staleBudgets map[types.NamespacedName]bool

	// guessedDaemons returns the pods of the DaemonSets that the input lacks.
	guessedDaemons func() []*v1.Pod
	// volumeTime returns the date of new volumes.
	volumeTime func() time.Time

	// gained is how the controllers' pods have changed since their statuses were written.
	gained map[state.Ref]controllers.Counts

	findings []verdict.Finding
	found    map[verdict.Finding]bool
	// stopped is set once the simulation need not go on.
	stopped bool
}

// New starts from a state that keeps a [budgets.Index].
func New(ctx context.Context, s *state.State, options Options) *Simulation {
	var chance *rand.Rand
	if seed := options.Scheduler.Seed; seed != 0 {
		chance = rand.New(rand.NewPCG(seed, 0))
	}
	return &Simulation{
		ctx: ctx, Options: options, start: s, state: s, chance: chance, manager: controllers.NewManager(options.Scheduler.Now),
		workloads: map[state.Ref]*workload{}, pods: map[types.NamespacedName]*pod{}, lastNumber: map[types.NamespacedName]int{},
		written: map[*v1.Pod]bool{}, gained: map[state.Ref]controllers.Counts{}, staleBudgets: map[types.NamespacedName]bool{}, found: map[verdict.Finding]bool{},
		gangs: gangs{searched: map[string]bool{}, members: map[state.Ref]map[types.NamespacedName]bool{}},
		queue: queue{lastGroup: map[state.Ref]*group{}, reserved: map[state.Ref]bool{}, cache: new(framework.Cache)},

		volumeTime:     sync.OnceValue(func() time.Time { return volumes.CreationTime(s, options.Scheduler.Now) }),
		guessedDaemons: sync.OnceValue(func() []*v1.Pod { return controllers.GuessDaemons(s) }),
	}
}

// Run plays the changes to their end.
func (sim *Simulation) Run() (*Outcome, error) {
	if err := sim.checkSize(); err != nil {
		return nil, err
	}
	if sim.drain != nil {
		// A budget learns of a new scale only when one of its pods changes.
		if err := sim.runControllers(); err != nil {
			return nil, err
		}
		sim.evictWave()
	}
	if err := sim.settle(); err != nil {
		return nil, err
	}
	for _, step := range sim.later {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if !sim.VerdictOnly {
		sim.recountBudgets()
	}
	return sim.conclude()
}

// settle lets the actors take turns until nothing moves.
func (sim *Simulation) settle() error {
	sim.takeUpUnfinished()
	for moved := true; moved && !sim.stopped; {
		var err error
		if moved, err = sim.round(); err != nil {
			return err
		}
		if !moved {
			moved = sim.removeEmptyNodes() || sim.evictWave()
		}
		if !moved {
			if moved, err = sim.grow(); err != nil {
				return err
			}
		}
	}
	return sim.ctx.Err()
}

func (sim *Simulation) round() (moved bool, err error) {
	if err := sim.runControllers(); err != nil {
		return false, err
	}
	scheduled, err := sim.runScheduler()
	if err != nil {
		return false, err
	}
	sim.recordSteps()
	ran, err := sim.runKubelets()
	sim.recordSteps()
	return scheduled || ran || len(sim.awake) > 0, err
}

// takeUpUnfinished gives the actors the work that the cluster had already: pods that wait for a
// node, and pods that are terminating. Later calls do nothing.
func (sim *Simulation) takeUpUnfinished() {
	if sim.queue.opened || sim.Mode == GivenPods {
		return
	}
	sim.queue.opened = true
	for _, p := range sim.state.PodsOn("") {
		if sim.pods[object.Key(p)] == nil && podstate.Active(p) && sim.Scheduler.Serves(p) {
			sim.enqueue(sim.track(p, sim.workloadOf(p, background)))
		}
	}
	for _, p := range sim.start.Terminating() {
		// Their controllers wait for the name or the node to be free.
		if kind := state.ControllerOf(p).Kind; sim.Mode != Backlog && (kind == state.KindStatefulSet || kind == state.KindDaemonSet) && !isUnreachable(sim.state.Node(p.Spec.NodeName)) {
			sim.runController(sim.workloadOf(p, background))
		}
		sim.kubelets.ending = append(sim.kubelets.ending, p)
	}
}

// report adds a finding, unless there is one just like it.
func (sim *Simulation) report(f verdict.Finding) {
	if !sim.found[f] {
		sim.found[f], sim.findings = true, append(sim.findings, f)
	}
	if sim.VerdictOnly && f.Effect == verdict.EffectNo {
		sim.stopped = true
	}
}

// recountBudgets is the disruption controller's turn. It is taken only when someone is
// about to read a budget.
func (sim *Simulation) recountBudgets() {
	var recounted []state.Object
	for key := range sim.staleBudgets {
		if budget := budgets.Recount(sim.start, sim.state, key, sim.Scheduler.Now); budget != nil {
			recounted = append(recounted, budget)
		}
	}
	clear(sim.staleBudgets)
	sim.state = sim.state.Put(recounted...)
}

// clusterChanged must be called after any change other than to pods and what they reserve. It
// drops all that was cached about the nodes.
func (sim *Simulation) clusterChanged() {
	sim.manager.NodesChanged()
	sim.queue.cache = new(framework.Cache)
	sim.queue.retryAll = true
}
