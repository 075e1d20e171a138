package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// Grow is [Snapshot.Place], but a pod that fits nowhere gets a copy of the first
// template on which it would fit. No other node is added.
//
// A copy is named TEMPLATE-copy-N, and so is each label that held the template's
// name or hostname. It is uncordoned and healthy, and has no images. It runs the
// DaemonSets that select it and the template's static pods, and has the template's
// CSINode and reports of free storage.
func (s *Snapshot) Grow(ctx context.Context, pods []*v1.Pod, options GrowOptions) (*Placements, error) {
	g := &grower{room: cmp.Or(options.MaxNodes, DefaultMaxNodes), added: map[string]int{}}
	if g.room < 0 || slices.Contains(options.Templates, nil) {
		return nil, fmt.Errorf("%w: MaxNodes is negative, or a template is nil", ErrInvalidOptions)
	}
	for _, node := range options.Templates {
		g.templates = append(g.templates, s.newTemplate(node))
	}
	p := &placer{ctx: ctx, snapshot: s, options: options.Options, grower: g}
	answer, err := p.placeAll(pods)
	if err != nil {
		return nil, err
	}
	answer.Added, answer.AtLimit = g.added, g.atLimit
	return answer, nil
}

type grower struct {
	templates []*template
	// room is how many more nodes may be added.
	room    int
	added   map[string]int
	atLimit bool
}

// grow adds the first copy that lets the pod fit, and returns the decision with it.
// If there is none, it returns the decision that failed.
func (p *placer) grow(pod *v1.Pod, failed *Decision) (*Decision, error) {
	g := p.grower
	if g.atLimit {
		return failed, nil
	}
	for _, t := range g.templates {
		copied := t.nextCopy(p.snapshot)
		grown, options := p.snapshot.With(copied), p.options
		if options.Nodes != nil {
			options.Nodes = append(slices.Clip(options.Nodes), copied.Nodes[0].Name)
		}
		d, err := grown.Decide(p.ctx, pod, options)
		switch {
		case err != nil:
			return nil, err
		case d.Refusal(copied.Nodes[0].Name) != nil:
			continue
		case g.room == 0:
			g.atLimit = true
			return failed, nil
		}
		g.room--
		g.added[t.node.Name]++
		p.snapshot, p.options, p.last = grown, options, lastDecision{Decision: d, pod: pod}
		return d, nil
	}
	return failed, nil
}
