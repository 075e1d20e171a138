// Package pdbchecker is preemption that never breaks a disruption budget.
// Enable it under multiPoint and disable DefaultPreemption, which would
// otherwise take the victims that this plugin spares.
//
// The victims of all the scheduler's profiles count as gone at once, and for two
// minutes if their deletion never shows. Pods that others evict count once they are
// terminating. A preemptor is retried once, within a second of a change to a budget
// that stopped it, and also on the events of the filters that refused it.
//
// On a node that NodeResourcesFit refused, the search knows what is lacking and what
// each pod frees, so it needs few filter runs. If an earlier filter refused the node,
// as for a host port, it reaches [Args.MaxSearchCalls] sooner.
package pdbchecker

import (
	"context"
	"errors"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/feature"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/defaultpreemption"
	pluginfeature "k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/pdb"
)

// Name is the plugin's name in a scheduler's configuration.
const Name = "PDBChecker"

// Args are those of DefaultPreemption, and one more.
type Args struct {
	metav1.TypeMeta `json:",inline"`
	// MinCandidateNodesPercentage is 10 by default.
	MinCandidateNodesPercentage int32 `json:"minCandidateNodesPercentage"`
	// MinCandidateNodesAbsolute is 100 by default.
	MinCandidateNodesAbsolute int32 `json:"minCandidateNodesAbsolute"`
	// MaxSearchCalls bounds how often one cycle runs the filters, over all nodes,
	// in search of victims other than kube-scheduler's. The default is 20,000.
	MaxSearchCalls int `json:"maxSearchCalls"`
}

type plugin struct {
	stock          *defaultpreemption.DefaultPreemption
	handle         fwk.Handle
	budgets        *budgets
	retrier        *retrier
	maxSearchCalls int
}

var _ interface {
	fwk.PostFilterPlugin
	fwk.PreEnqueuePlugin
	fwk.EnqueueExtensions
	fwk.SignPlugin
} = (*plugin)(nil)

// New is the plugin's factory.
func New(ctx context.Context, rawArgs runtime.Object, h fwk.Handle) (fwk.Plugin, error) {
	args := Args{MinCandidateNodesPercentage: 10, MinCandidateNodesAbsolute: 100, MaxSearchCalls: 4 * pdb.DefaultMaxCalls}
	if err := adapter.DecodeArgs(rawArgs, &args); err != nil {
		return nil, err
	}
	if args.MaxSearchCalls < 0 {
		return nil, errors.New("maxSearchCalls is negative")
	}
	stock, err := defaultpreemption.New(ctx, &config.DefaultPreemptionArgs{
		MinCandidateNodesPercentage: args.MinCandidateNodesPercentage, MinCandidateNodesAbsolute: args.MinCandidateNodesAbsolute,
	}, h, pluginfeature.NewSchedulerFeaturesFromGates(feature.DefaultFeatureGate))
	if err != nil {
		return nil, err
	}
	stock.Evaluator.PluginName, stock.Evaluator.Interface = Name, selector{stock, h}
	shared, err := budgetsByScheduler.Get(ctx, h, func() (*budgets, error) { return newBudgets(h) })
	if err != nil {
		return nil, err
	}
	retrier, err := startRetrier(ctx, h)
	if err != nil {
		return nil, err
	}
	return &plugin{stock: stock, handle: h, budgets: shared, retrier: retrier, maxSearchCalls: args.MaxSearchCalls}, nil
}

func (*plugin) Name() string { return Name }

func (p *plugin) PostFilter(ctx context.Context, state fwk.CycleState, pod *v1.Pod, statuses fwk.NodeToStatusReader) (*fwk.PostFilterResult, *fwk.Status) {
	var stoppedBy budgetSet
	p.retrier.beginCycle(pod)
	defer func() { p.retrier.endCycle(pod, stoppedBy) }()

	ledger, err := p.budgets.ledger(ctx, state)
	if err != nil {
		return nil, fwk.AsStatus(err)
	}
	s := &search{
		ledger: ledger, limit: pdb.NewCallLimit(p.maxSearchCalls), refusals: statuses,
		victims: map[string][]*v1.Pod{}, stoppedBy: budgetSet{},
	}
	cycleSearch.Write(state, s)
	result, status := p.stock.PostFilter(ctx, state, pod, statuses)
	if status.IsSuccess() {
		p.budgets.remember(s.victims[result.NominatedNodeName])
	} else {
		stoppedBy = s.stoppedBy
	}
	return result, status
}

// PreEnqueue holds a preemptor back until its victims' deletions are sent.
func (p *plugin) PreEnqueue(ctx context.Context, pod *v1.Pod) *fwk.Status {
	return p.stock.PreEnqueue(ctx, pod)
}

// EventsToRegister also checks the profile, being the one call at start-up that
// comes after all of its plugins are built.
func (p *plugin) EventsToRegister(ctx context.Context) ([]fwk.ClusterEventWithHint, error) {
	isStock := func(other config.Plugin) bool { return other.Name == defaultpreemption.Name }
	if profile, ok := p.handle.(framework.Framework); ok && slices.ContainsFunc(profile.ListPlugins().PostFilter.Enabled, isStock) {
		return nil, errors.New("disable DefaultPreemption in the profile: it would take the victims that PDBChecker spares")
	}
	return p.stock.EventsToRegister(ctx)
}

// SignPod signs every pod: the plugin has no say in where one fits or scores.
func (*plugin) SignPod(context.Context, *v1.Pod) ([]fwk.SignFragment, *fwk.Status) { return nil, nil }
