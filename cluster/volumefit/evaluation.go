package volumefit

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/podindex"
	"github.com/schedpolicy/schedpolicy/internal/shape"
)

// An Evaluation is one pod's volumes, compared with the storage of a snapshot.
type Evaluation struct {
	rowAccess
	*needs
	// The rest changes as pods come and go.
	own core.OwnCopy
	// diskUsers counts, by row, the pods that hold one of the pod's disks.
	diskUsers immutable.Vector[int32]
	// claimUsers counts the uses of the pod's ReadWriteOncePod claims, on any node.
	claimUsers int32
	// attachable is the snapshot's bound on each row's volumes, with moves applied.
	attachable immutable.Vector[int32]
	// moves are those of the pods that changed any of the above.
	moves *core.Move
}

type rowAccess = byrow.Access[Evaluation]

// needs are the part of an evaluation that no other pod changes.
type needs struct {
	pod      *v1.Pod
	options  Options
	snapshot *Snapshot
	index    *core.Index
	nodes    *nodeset.Table

	disks           []*v1.Volume
	exclusiveClaims []string
	drivers         []driverNeed
	bound           []boundClaim
	unbound         []*unboundClaim
	zones           []zoneNeed
	line            *shape.Line // nil if nothing is scored
	unchecked       []byrow.Gap
	// missingClaim is left for NodeVolumeLimits to refuse, if the plugins that would
	// have rejected the pod for it are off.
	missingClaim string
}

// Evaluate looks up the pod's claims, and finds where each can be served. The
// pod's own copy in the snapshot is not counted. An error means that no node can
// take the pod. It wraps [ErrMissingObject], [ErrClaimNotReady], [ErrInvalidPod]
// or [ErrInvalidOptions], and for the first two starts in kube-scheduler's words.
func (s *Snapshot) Evaluate(pod *v1.Pod, options Options) (*Evaluation, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if pod == nil {
		return nil, fmt.Errorf("%w: nil", ErrInvalidPod)
	}
	index := core.Of(s)
	n := &needs{pod: pod, options: options, snapshot: s, index: index, nodes: &index.Nodes}
	uses, err := n.findClaims()
	if err != nil {
		return nil, err
	}
	if options.filters(byrow.VolumeRestrictions) {
		n.listRestrictions(uses)
	}
	if options.filters(byrow.NodeVolumeLimits) {
		n.listDrivers()
	}
	if options.filters(byrow.VolumeBinding) {
		n.listBindings(uses)
	}
	if options.filters(byrow.VolumeZone) {
		n.listZones(uses)
	}

	e := &Evaluation{rowAccess: byrow.Through((*Evaluation).plugins), needs: n, own: index.OwnCopy(pod, podindex.Placed), attachable: index.Mounts.Attachable}
	b := new(immutable.Batch)
	e.countUsers(b)
	if e.own.Pod != nil {
		e.count(b, e.own.Pod, e.own.Row, -1)
	}
	return e, nil
}

// HasFilter reports whether any of the pod's volumes could rule out a node. If
// not, every known node passes.
func (e *Evaluation) HasFilter() bool {
	return e.restricted() || e.missingClaim != "" || len(e.drivers)+len(e.bound)+len(e.unbound)+len(e.zones) > 0
}

// HasScore reports whether an unbound claim has Available volumes or reported
// capacity to be scored by. If not, every node scores 0.
func (e *Evaluation) HasScore() bool { return e.line != nil }

// NotChecked says what could not be checked for this pod, because the snapshot has none
// of some kind of object. The filter lets a node pass on these points.
func (e *Evaluation) NotChecked() (things []string) {
	for _, gap := range e.unchecked {
		things = append(things, gap.What)
	}
	return things
}

func (n *needs) leaveUnchecked(gap byrow.Gap) {
	if !slices.Contains(n.unchecked, gap) {
		n.unchecked = append(n.unchecked, gap)
	}
}

// WithPod returns an evaluation that counts one more such pod on the node. The pod's
// spec.nodeName is ignored. Its claims are not bound by this, so they take no Available
// volume.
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
	next.count(new(immutable.Batch), pod, row, sign)
	return &next
}

func (e *Evaluation) count(b *immutable.Batch, pod *v1.Pod, row, sign int32) {
	holdsDisk, uses, attachable := e.sharedDisk(pod) != nil, e.exclusiveUses(pod), core.Attachable(pod)
	attaches := attachable > 0 && len(e.drivers) > 0
	if holdsDisk {
		*e.diskUsers.Slot(b, row) += sign
	}
	e.claimUsers += sign * uses
	if attaches {
		*e.attachable.Slot(b, row) += sign * attachable
	}
	if holdsDisk || uses > 0 || attaches {
		e.moves = &core.Move{Pod: pod, Row: row, Sign: sign, Earlier: e.moves}
	}
}

func (e *Evaluation) plugins() (p byrow.Plugins) {
	p.Gaps = e.unchecked
	add := func(plugin string, applies bool, filter func(row int32) Reason) {
		if applies {
			f := byrow.FilterOf(plugin, filter)
			f.Refusal = func(row int32) ([]string, bool) { return e.messages(filter(row), row), filter(row).Resolvable() }
			p.Filters = append(p.Filters, f)
		}
	}
	add(byrow.VolumeRestrictions, e.restricted(), e.filterRestrictions)
	add(byrow.NodeVolumeLimits, len(e.drivers) > 0 || e.missingClaim != "", e.filterLimits)
	add(byrow.VolumeBinding, len(e.bound)+len(e.unbound) > 0, e.filterBinding)
	add(byrow.VolumeZone, len(e.zones) > 0, e.filterZones)
	if e.HasScore() {
		p.Scorers = []byrow.Scorer{{Plugin: byrow.VolumeBinding, Score: e.scoreRows}}
	}
	if len(e.unbound) > 0 {
		p.Volumes = e.volumesTaken
	}
	return p
}
