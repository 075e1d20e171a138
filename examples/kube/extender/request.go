package extender

import (
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

// ErrInvalidArgs means a request that kube-scheduler would not send.
var ErrInvalidArgs = errors.New("invalid request")

var errNoPod = fmt.Errorf("%w: Pod is missing", ErrInvalidArgs)

// A request is a pod and its candidates, whichever form they came in.
type request struct {
	pod   *v1.Pod
	names []string
	// nodes are set only without nodeCacheCapable. They are what the scheduler
	// sees, so they take the place of the cached ones.
	nodes []*v1.Node
}

func newRequest(args extenderv1.ExtenderArgs) (request, error) {
	var r request
	switch {
	case args.Pod == nil:
		return r, errNoPod
	case (args.Nodes == nil) == (args.NodeNames == nil):
		return r, fmt.Errorf("%w: want either Nodes or NodeNames", ErrInvalidArgs)
	case args.NodeNames != nil:
		r.names = *args.NodeNames
	default:
		for i := range args.Nodes.Items {
			node := &args.Nodes.Items[i]
			r.names, r.nodes = append(r.names, node.Name), append(r.nodes, node)
		}
	}
	if i := slices.Index(r.names, ""); i >= 0 {
		return r, fmt.Errorf("%w: node %d has no name", ErrInvalidArgs, i)
	}
	r.pod = admitted(args.Pod)
	return r, nil
}

// admitted gives a UID to a pod that was written by hand. Package cluster would take
// it for a manifest, and look for classes that the extender does not watch.
func admitted(pod *v1.Pod) *v1.Pod {
	if pod.UID != "" {
		return pod
	}
	copied := *pod
	copied.UID = "none"
	return &copied
}

// An offer is the victims that kube-scheduler has chosen on one node.
type offer struct {
	node string
	meta *extenderv1.MetaVictims
	// pods are in meta's order. They are nil for a request of UIDs until those
	// are looked up.
	pods []*v1.Pod
}

func newOffers(args extenderv1.ExtenderPreemptionArgs) ([]offer, error) {
	switch {
	case args.Pod == nil:
		return nil, errNoPod
	case (args.NodeNameToVictims == nil) == (args.NodeNameToMetaVictims == nil):
		return nil, fmt.Errorf("%w: want either NodeNameToVictims or NodeNameToMetaVictims", ErrInvalidArgs)
	}
	nullVictim := func(node string) error {
		return fmt.Errorf("%w: the victims on node %q hold a null", ErrInvalidArgs, node)
	}
	var offers []offer
	for node, victims := range args.NodeNameToMetaVictims {
		if victims == nil || slices.Contains(victims.Pods, nil) {
			return nil, nullVictim(node)
		}
		offers = append(offers, offer{node: node, meta: victims})
	}
	for node, victims := range args.NodeNameToVictims {
		if victims == nil || slices.Contains(victims.Pods, nil) {
			return nil, nullVictim(node)
		}
		meta := &extenderv1.MetaVictims{NumPDBViolations: victims.NumPDBViolations}
		for _, pod := range victims.Pods {
			meta.Pods = append(meta.Pods, &extenderv1.MetaPod{UID: string(pod.UID)})
		}
		offers = append(offers, offer{node: node, meta: meta, pods: victims.Pods})
	}
	return offers, nil
}
