package nodefit

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
)

// An Evaluation is one pod's needs, compared with the nodes of a snapshot.
type Evaluation struct {
	rowAccess
	*needs
	// The rest changes as pods come and go.
	own core.OwnCopy
	// usages holds, for each of needs.resources, its usage by row.
	usages []usage.Column
	// portConflicts counts, by row, the open ports that are in the pod's way.
	portConflicts immutable.Vector[int32]
	// moves are the calls of WithPod and WithoutPod that changed portConflicts, so
	// that an explanation can name the pod that holds a port.
	moves *core.Move
}

type rowAccess = byrow.Access[Evaluation]

// needs are the part of an evaluation that no other pod changes.
type needs struct {
	pod     *v1.Pod
	options Options
	index   *core.Index
	nodes   *nodeset.Table
	checks  []check
	selection
	resourceNeeds
	ports []usage.HostPort
	// features are those that a node must declare. featuresUnknown is set if that cannot be checked.
	features        []string
	featuresUnknown bool
}

// Evaluate works out what the pod needs. The pod's own copy in the snapshot is
// not counted. An error wraps [ErrInvalidPod] or [ErrInvalidOptions].
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	index := core.Of(s)
	n := &needs{pod: pod, options: options, index: index, nodes: &index.Nodes, ports: slices.Collect(usage.HostPorts(pod))}
	if err := n.selectNodes(); err != nil {
		return nil, err
	}
	n.listResources(s)
	n.listFeatures()
	n.listChecks()

	e := &Evaluation{rowAccess: byrow.Through((*Evaluation).plugins), needs: n, own: index.OwnCopy(pod, podindex.Placed)}
	b := new(immutable.Batch)
	e.usages = make([]usage.Column, len(n.resources))
	for i, name := range n.resources {
		e.usages[i] = index.Usage.Resource(name)
	}
	for _, port := range n.ports {
		for binding, uses := range index.Usage.Bindings(port.Port) {
			if port.Overlaps(binding.IP) {
				*e.portConflicts.Slot(b, binding.Row) += uses
			}
		}
	}
	if e.own.Pod != nil {
		e.count(b, e.own.Pod, e.own.Row, -1)
	}
	return e, nil
}

// HasFilter reports whether any filter applies. One nearly always does, since a
// node takes only a limited number of pods.
func (e *Evaluation) HasFilter() bool { return len(e.checks) > 0 }

// HasScore is always true: resources are scored for every pod.
func (e *Evaluation) HasScore() bool { return true }

// NotChecked lists, in words, what could not be checked for this pod, such as its
// requests on nodes without a status. The filter lets a node pass on these points.
func (e *Evaluation) NotChecked() []string {
	var gaps []string
	if e.options.filters(byrow.DeclaredFeatures) && (e.featuresUnknown || len(e.features) > 0 && e.index.Usage.HasUnsized()) {
		gaps = append(gaps, "the features that the pod needs a node to declare")
	}
	if !e.options.filters(byrow.NodeResourcesFit) {
		return gaps
	}
	if e.index.Usage.HasUnsized() {
		gaps = append(gaps, "resource requests on nodes without a status")
	}
	for _, r := range e.requests {
		if r.backedByDevices && !e.options.Allocated {
			gaps = append(gaps, fmt.Sprintf("the resource %s on nodes that get it from a DeviceClass", e.resources[r.resource]))
		}
	}
	return gaps
}

// WithPod returns an evaluation that counts one more such pod on the node. The pod's
// name and spec.nodeName are ignored, so a template can be added many times.
func (e *Evaluation) WithPod(pod *v1.Pod, node string) *Evaluation { return e.shifted(pod, node, +1) }

// WithoutPod returns an evaluation that counts one such pod fewer on the node,
// which must hold one. Taking away the evaluated pod's own copy, which was not
// counted, changes nothing.
func (e *Evaluation) WithoutPod(pod *v1.Pod, node string) *Evaluation {
	return e.shifted(pod, node, -1)
}

func (e *Evaluation) shifted(pod *v1.Pod, node string, sign int32) *Evaluation {
	row := e.nodes.Row(node)
	own, counts := e.own.After(pod, row, sign)
	if !counts {
		return e
	}
	next := *e
	next.own = own
	next.usages = slices.Clone(e.usages)
	next.count(new(immutable.Batch), pod, row, sign)
	return &next
}

func (e *Evaluation) count(b *immutable.Batch, pod *v1.Pod, row, sign int32) {
	for i, name := range e.resources {
		if taken := usage.Of(pod, name); taken != (usage.Usage{}) {
			e.usages[i].Add(b, row, taken, sign)
		}
	}
	var conflicts int32
	for _, port := range e.ports {
		for open := range usage.HostPorts(pod) {
			if port.Conflicts(open) {
				conflicts++
			}
		}
	}
	if conflicts > 0 {
		*e.portConflicts.Slot(b, row) += sign * conflicts
		e.moves = &core.Move{Pod: pod, Row: row, Sign: sign, Earlier: e.moves}
	}
}

func (e *Evaluation) plugins() byrow.Plugins {
	return byrow.Plugins{Filters: e.filters(), Scorers: e.scorers()}
}

func (e *Evaluation) filters() []byrow.Filter {
	filters := make([]byrow.Filter, 0, len(e.checks))
	for _, c := range e.checks {
		f := byrow.Filter{
			Plugin: c.plugin, Early: c.early, Local: true,
			Passes: func(row int32) bool { return c.filter(e, row).Fits() },
			Refusal: func(row int32) ([]string, bool) {
				reason := c.filter(e, row)
				return e.messages(reason, row), reason.Resolvable()
			},
			Miss:     func(row int32) byrow.Miss { return e.miss(c.filter(e, row), row) },
			Describe: func(row int32) []fmt.Stringer { return e.describe(c.filter(e, row), row) },
		}
		if c.sweep != nil {
			f.Sweep = func(rows nodeset.Rows) { c.sweep(e, rows) }
		}
		if c.plugin == byrow.NodeResourcesFit {
			f.Lacking = e.lacking
		}
		filters = append(filters, f)
	}
	return filters
}
