package extender

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

// Filter is the filter verb.
type Filter struct{ policies *Policies }

// NewFilter returns the filter verb of the policies.
func NewFilter(policies *Policies) *Filter { return &Filter{policies} }

// Handler lists every candidate once: as passing, in the form and order that it
// came in, or with the reason of the first policy that refuses it.
//
// Where the cache may just be behind the scheduler's, it sets the result's Error
// instead. kube-scheduler retries that after a backoff, whereas a refused pod
// waits for a change in the cluster, which has then already happened.
//
// That is so if a claim or class is not in the cache, or if only nodes that are not in
// the cache could fit. Before it refuses a pod its nominated node, it waits 200 ms and
// judges again. A longer lag can cost the pod its nomination.
//
// The verdicts are those of [cluster.Snapshot.Decide] with only the chosen policies, so
// nominated pods count. A pod that a policy finds invalid is refused on every node.
func (f *Filter) Handler(ctx context.Context, args extenderv1.ExtenderArgs) (*extenderv1.ExtenderFilterResult, error) {
	r, err := newRequest(args)
	if err != nil {
		return nil, err
	}
	if err := f.policies.Ready(); err != nil {
		return nil, err
	}
	refusals, err := f.policies.refusals(ctx, r, nil)
	// The scheduler may have seen a victim go before we have. Both a refusal and an
	// Error would cost the pod its nomination.
	if err == nil && refusesNominatedNode(r, refusals) {
		refusals, err = f.policies.refusalsAfterAPause(ctx, r)
	}
	if err != nil {
		return &extenderv1.ExtenderFilterResult{Error: err.Error()}, nil //nolint:nilerr // The protocol carries it.
	}
	f.policies.metrics.countRefusals(refusals)

	result := &extenderv1.ExtenderFilterResult{FailedNodes: extenderv1.FailedNodesMap{}, FailedAndUnresolvableNodes: extenderv1.FailedNodesMap{}}
	names, nodes, unknown := make([]string, 0, len(r.names)), make([]v1.Node, 0, len(r.nodes)), 0
	for i, name := range r.names {
		refusal := refusals[i]
		switch {
		case refusal == nil && r.nodes == nil:
			names = append(names, name)
		case refusal == nil:
			names, nodes = append(names, name), append(nodes, *r.nodes[i])
		case refusal.Resolvable:
			result.FailedNodes[name] = strings.Join(refusal.Messages, ", ")
		default:
			result.FailedAndUnresolvableNodes[name] = strings.Join(refusal.Messages, ", ")
		}
		if refusal != nil && slices.Contains(refusal.Messages, notCached) {
			unknown++
		}
	}
	if len(names) == 0 && unknown > 0 {
		result.Error = fmt.Sprintf("no node fits, but %d of them are not in the extender's cache yet", unknown)
	}
	if args.Nodes != nil {
		result.Nodes = &v1.NodeList{Items: nodes}
	} else {
		result.NodeNames = &names
	}
	return result, nil
}

// refusesNominatedNode recognises the call in which the scheduler tries a pod's
// nominated node alone, and a refusal that could end if some pod left.
func refusesNominatedNode(r request, refusals []*cluster.Refusal) bool {
	return slices.Equal(r.names, []string{r.pod.Status.NominatedNodeName}) && refusals[0] != nil && refusals[0].Resolvable
}

// catchUpTime is how long the cache gets to see what the scheduler's has seen. The
// scheduler stands still meanwhile.
const catchUpTime = 200 * time.Millisecond

func (p *Policies) refusalsAfterAPause(ctx context.Context, r request) ([]*cluster.Refusal, error) {
	time.Sleep(catchUpTime)
	return p.refusals(ctx, r, nil)
}

// notCached is the reason for a node that the extender does not know yet.
const notCached = string(topologyspread.ReasonUnknownNode)

// refusals judges each candidate as it would be without the victims. The entry of
// one that fits is nil. It fails for an object that may yet arrive.
func (p *Policies) refusals(ctx context.Context, r request, victims []*v1.Pod) ([]*cluster.Refusal, error) {
	refusals := make([]*cluster.Refusal, len(r.names))
	filters := p.options.among(TopologySpread, LocalStorage, Priorities)
	if len(filters) == 0 || len(r.names) == 0 {
		return refusals, nil
	}
	known := p.snapshotFor(r).Without(cluster.Objects{Pods: victims})
	decision, err := withStandIns(known, r.names).Decide(ctx, r.pod, p.toFilter(filters, r.names))
	if err != nil {
		return nil, err
	}
	if policy, cause := decision.Rejection(); cause != nil {
		p.report(ctx, Policy(policy), r.pod, cause)
		// Both storage policies use the same error.
		if errors.Is(cause, localstorage.ErrMissingObject) {
			return nil, fmt.Errorf("%s: %w", policy, cause)
		}
	}
	for i, name := range r.names {
		refusals[i] = decision.Refusal(name)
		if refusals[i] != nil && known.Node(name) == nil {
			refusals[i] = &cluster.Refusal{Policy: refusals[i].Policy, Messages: []string{notCached}}
		}
	}
	return refusals, nil
}

// withStandIns adds a bare node for each name that the snapshot lacks. It passes if
// no policy needs to know more about it, so a new node delays no other pod.
func withStandIns(snapshot *cluster.Snapshot, names []string) *cluster.Snapshot {
	var standIns []*v1.Node
	for _, name := range names {
		if snapshot.Node(name) == nil {
			standIns = append(standIns, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		}
	}
	return snapshot.With(cluster.Objects{Nodes: standIns})
}
