package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

// DefaultMaxNodes is the default of [GrowOptions.MaxNodes]. It is the most nodes
// that Kubernetes supports in one cluster.
const DefaultMaxNodes = 5000

// GrowOptions say which nodes [Snapshot.Grow] may add.
type GrowOptions struct {
	Options
	// Templates are tried in order. They need not be in the snapshot.
	Templates []*v1.Node
	// MaxNodes is the most nodes to add, over all templates. 0 means [DefaultMaxNodes].
	MaxNodes int
}

// A Growth is the nodes that a question added.
type Growth struct {
	// Added counts the new nodes by template, and NewNodes names them in order.
	Added    map[string]int `json:"added,omitempty"`
	NewNodes []string       `json:"newNodes,omitempty"`
	// AtLimit is set if one more node would have helped, but for MaxNodes.
	AtLimit bool `json:"atLimit,omitempty"`
}

// Grow is [Snapshot.Place], but a pod that fits nowhere gets a copy of the first
// template on which it would fit. No other node is added.
//
// A copy is named TEMPLATE-copy-N, in its hostname label and those of storage drivers
// too. It is uncordoned and healthy, and has no images. It runs the
// DaemonSets that select it and the template's static pods, and has the template's
// CSINode and reports of free storage.
func (s *Snapshot) Grow(ctx context.Context, pods []*v1.Pod, options GrowOptions) (*Placements, error) {
	g, err := s.newGrower(options.Templates, options.MaxNodes)
	if err != nil {
		return nil, err
	}
	p := &placer{ctx: ctx, options: options.Options, grower: g}
	p.restart(s)
	return p.placeAll(pods)
}

type grower struct {
	Growth
	templates []*template
	maxNodes  int
	// daemons are the pods that came with the new nodes.
	daemons []*v1.Pod
}

func (s *Snapshot) newGrower(templates []*v1.Node, maxNodes int) (*grower, error) {
	if maxNodes < 0 || slices.Contains(templates, nil) {
		return nil, fmt.Errorf("%w: MaxNodes is negative, or a template is nil", ErrInvalidOptions)
	}
	g := &grower{Growth: Growth{Added: map[string]int{}}, maxNodes: cmp.Or(maxNodes, DefaultMaxNodes)}
	for _, node := range templates {
		g.templates = append(g.templates, s.newTemplate(node))
	}
	return g, nil
}

// grow adds the first copy that lets the pod fit, and returns the decision with it.
// If there is none, it returns the decision that failed.
func (p *placer) grow(pod *v1.Pod, failed *Decision) (*Decision, error) {
	g := p.grower
	if g.AtLimit || len(g.templates) == 0 {
		return failed, nil
	}
	refusals := map[string]string{}
	for _, t := range g.templates {
		copied := t.nextCopy(p.snapshot)
		name, grown, options := copied.Nodes[0].Name, p.snapshot.With(copied), p.options
		if options.Nodes != nil {
			options.Nodes = append(slices.Clip(options.Nodes), name)
		}
		d, err := grown.Decide(p.ctx, pod, options)
		if err != nil {
			return nil, err
		}
		if refusal := d.Refusal(name); refusal != nil {
			refusals[t.node.Name] = strings.Join(refusal.Messages, ", ")
			continue
		}
		if len(g.NewNodes) == g.maxNodes {
			g.AtLimit = true
			return failed, nil
		}
		g.Added[t.node.Name]++
		g.NewNodes, g.daemons = append(g.NewNodes, name), append(g.daemons, copied.Pods...)
		p.snapshot, p.options, p.last = grown, options, lastDecision{Decision: d, pod: pod}
		return d, nil
	}
	p.last.onNewNode = refusals
	return failed, nil
}
