package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/simulation"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
)

// A Change is something that happens to a cluster. [Snapshot.Simulate] takes any number.
type Change struct {
	// before is the part that comes before all changes, and may be nil.
	before, make func(*simulation.Simulation) error
	deletes      bool
}

// Apply creates or updates manifests, as kubectl apply or helm upgrade would. A workload
// that names no number of replicas keeps its own. Helm's hooks run when Helm would run
// them, and a CronJob's template is tried once.
func Apply(manifests Objects) Change {
	flat := manifests.flatten()
	return Change{
		before: func(sim *simulation.Simulation) error { return sim.RunPreHooks(flat) },
		make:   func(sim *simulation.Simulation) error { return sim.Apply(flat) },
	}
}

// Scale gives a workload this many replicas, or a Job this parallelism.
func Scale(w Workload, replicas int32) Change {
	return Change{make: func(sim *simulation.Simulation) error { return sim.Scale(state.Ref(w), replicas) }}
}

// Check changes nothing, and makes the question one about a workload: does it reach its replicas?
func Check(w Workload) Change {
	return Change{make: func(sim *simulation.Simulation) error { return sim.Check(state.Ref(w)) }}
}

// Delete deletes a workload with its pods. With the kind "Pod" it deletes one pod.
func Delete(w Workload) Change {
	return Change{deletes: w.Kind != state.KindPod, make: func(sim *simulation.Simulation) error { return sim.Delete(state.Ref(w)) }}
}

// Schedule makes the question one about these pods: the verdict is yes only if each of them runs.
// They need not be in the snapshot, and each replaces any pod of the same name.
func Schedule(pods ...*v1.Pod) Change {
	return Change{make: func(sim *simulation.Simulation) error { return sim.Schedule(pods) }}
}

// DrainNodes cordons the nodes, and evicts their pods as far as the budgets allow, as
// kubectl drain --ignore-daemonsets --delete-emptydir-data would.
func DrainNodes(nodes ...string) Change {
	return Change{make: func(sim *simulation.Simulation) error { return sim.Drain(nodes, false) }}
}

// RemoveNodes drains the nodes, and deletes each once it is empty. A cordoned node still
// counts as a domain of topology spread, and a deleted one does not.
func RemoveNodes(nodes ...string) Change {
	return Change{make: func(sim *simulation.Simulation) error { return sim.Drain(nodes, true) }}
}

// FailNodes lets the nodes die without warning. They stay in the cluster, unreachable.
// No budget applies, and their StatefulSet pods and attached disks stay stuck.
func FailNodes(nodes ...string) Change {
	return Change{make: func(sim *simulation.Simulation) error { return sim.Fail(nodes) }}
}

// DefaultMaxNodes is the default of [SimulateOptions.MaxNodes]. It is the most nodes
// that Kubernetes supports in one cluster.
const DefaultMaxNodes = 5000

// SimulateOptions are the options of [Snapshot.Simulate].
type SimulateOptions struct {
	Options
	// Templates are the types of node that may be added. A pod that fits nowhere gets a
	// fresh copy of the first on which it would fit. They need not be in the snapshot.
	Templates []*v1.Node
	// Autoscaler, unless nil, chooses the new nodes in place of Templates.
	Autoscaler Autoscaler
	// MaxNodes is the most nodes to add. 0 means [DefaultMaxNodes].
	MaxNodes int
	// Force accepts, as in kubectl, the loss of pods that have no controller. It also
	// accepts that a Job fails, and that a local volume is lost with a removed node.
	Force bool
	// Seed, unless 0, makes random what is a race in a real cluster: the order of evictions, the
	// order of pods of one priority in the queue, and the winner of a tie between nodes.
	Seed uint64
	// VerdictOnly stops at the first finding that says no, and leaves out the explanations. The result
	// then has a verdict and findings with brief messages, but no snapshot. It has its growth unless
	// the verdict is no.
	VerdictOnly bool
}

// Simulate makes the changes, and plays the cluster forward until nothing moves: its
// controllers, admission, the scheduler with its preemption, and the kubelets. The same
// question always gets the same answer.
//
// A change that a real cluster would refuse is no error, but the verdict no. An error is
// the context's or that of a policy of your own, or wraps [ErrMissingObject],
// [ErrInvalidWorkload], [ErrInvalidPod] or [ErrInvalidOptions].
func (s *Snapshot) Simulate(ctx context.Context, options SimulateOptions, changes ...Change) (*Result, error) {
	outcome, err := s.play(ctx, simulation.Whole, &options, changes...)
	if err != nil {
		return nil, err
	}
	return newResult(outcome, &options), nil
}

func (s *Snapshot) play(ctx context.Context, mode simulation.Mode, options *SimulateOptions, changes ...Change) (*simulation.Outcome, error) {
	sim, err := s.start(ctx, mode, options, changes...)
	if err != nil {
		return nil, err
	}
	return sim.Run()
}

// start returns a simulation in which the changes have just been made.
func (s *Snapshot) start(ctx context.Context, mode simulation.Mode, options *SimulateOptions, changes ...Change) (*simulation.Simulation, error) {
	if err := cmp.Or(options.validateGrowth(), options.Validate(), s.checkPolicies(options.Policies), ctx.Err()); err != nil {
		return nil, err
	}
	scheduler := s.scheduler(&options.Options)
	scheduler.Seed = options.Seed
	sim := simulation.New(ctx, s.state(), simulation.Options{
		Mode: mode, Scheduler: scheduler, BudgetRules: options.evictionRules(), Force: options.Force, VerdictOnly: options.VerdictOnly,
		Templates: options.Templates, MaxNodes: cmp.Or(options.MaxNodes, DefaultMaxNodes), Progress: options.report,
		Deletes: slices.ContainsFunc(changes, func(c Change) bool { return c.deletes }),
	})
	if options.Autoscaler != nil {
		sim.ChooseNodes = func(now *state.State, waiting []*v1.Pod) ([]simulation.NodeOrder, error) {
			snapshot := &Snapshot{objects: now}
			nodes, err := options.Autoscaler(ctx, snapshot, waiting)
			if err != nil {
				return nil, err
			}
			return snapshot.ordersOf(nodes)
		}
	}
	if s.unfinished != nil {
		sim.Resume(s.unfinished)
	}
	for _, change := range changes {
		if change.before != nil {
			if err := change.before(sim); err != nil {
				return nil, err
			}
		}
	}
	for _, change := range changes {
		if change.make != nil {
			if err := change.make(sim); err != nil {
				return nil, err
			}
		}
	}
	return sim, nil
}

func (o *SimulateOptions) validateGrowth() error {
	if o.MaxNodes < 0 || o.Autoscaler != nil && len(o.Templates) > 0 {
		return fmt.Errorf("%w: MaxNodes is negative, or there are both Templates and an Autoscaler", ErrInvalidOptions)
	}
	for _, template := range o.Templates {
		if err := checkTemplate(template); err != nil {
			return err
		}
	}
	return nil
}

// Stuck lists the workloads that are short of ready pods now, for a reason that the
// snapshot shows: a quota, a missing class, a pod that fits nowhere, a disk that is
// attached elsewhere, or a rollout that hangs. The verdict is no if there is one.
// Errors are those of [Snapshot.Simulate].
func (s *Snapshot) Stuck(ctx context.Context, options Options) (*Result, error) {
	all := &SimulateOptions{Options: options}
	sim, err := s.start(ctx, simulation.Diagnosis, all)
	if err != nil {
		return nil, err
	}
	outcome, err := sim.FindStuck()
	if err != nil {
		return nil, err
	}
	return newResult(outcome, all), nil
}
