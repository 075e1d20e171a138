package nodefit

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// An Explanation is the verdict and score of one node, with the facts behind both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	// Messages are kube-scheduler's words for the refusal, such as "Insufficient cpu".
	Messages []string `json:"messages,omitempty"`

	// Cordoned is set with ReasonCordoned, and UntoleratedTaint with ReasonTaint.
	Cordoned         bool   `json:"cordoned,omitempty"`
	UntoleratedTaint string `json:"untoleratedTaint,omitempty"`
	// OutsideAffinity is set with ReasonNotNamed, ReasonAddedAffinity and ReasonAffinity.
	// Mismatches then says for each term why the node fails it.
	OutsideAffinity bool     `json:"outsideAffinity,omitempty"`
	Mismatches      []string `json:"mismatches,omitempty"`
	// PortConflicts is set with ReasonPorts.
	PortConflicts []PortConflict `json:"portConflicts,omitempty"`
	// Shortages is set with ReasonInsufficient and ReasonTooSmall.
	Shortages []Shortage `json:"shortages,omitempty"`
	// MissingFeatures is set with ReasonFeatures.
	MissingFeatures []string `json:"missingFeatures,omitempty"`

	// Score is relative to the explained nodes that fit, and 0 for the others.
	Score int64 `json:"score"`
	// Scores holds the score of each plugin that applies, by its name. It and the
	// fields below, which give the causes, are set only for a node that fits.
	Scores map[string]int64 `json:"scores,omitempty"`
	// Utilization is the percentage of each scored resource that would be
	// requested with the pod on the node.
	Utilization map[v1.ResourceName]int64 `json:"utilization,omitempty"`
	// Preferred lists the preferred terms that the node meets.
	Preferred []string `json:"preferred,omitempty"`
	// DiscouragingTaints are the PreferNoSchedule taints that are not tolerated.
	DiscouragingTaints []string `json:"discouragingTaints,omitempty"`
	// Images lists those of the pod's images that the node has.
	Images []string `json:"images,omitempty"`
}

// A PortConflict is a host port that the pod needs and cannot have.
type PortConflict struct {
	// Port is like 80/TCP, or 10.0.0.1:80/TCP.
	Port string `json:"port"`
	// Pod is the namespace and name of a pod that holds it.
	Pod string `json:"pod"`
}

// A Shortage is a resource of which a node has too little.
type Shortage struct {
	Resource    v1.ResourceName   `json:"resource"`
	Requested   resource.Quantity `json:"requested"`
	Free        resource.Quantity `json:"free"`
	Allocatable resource.Quantity `json:"allocatable"`
	// Parts is what Requested is made of.
	Parts RequestParts `json:"parts,omitzero"`
	// Largest is set if the request is too large for every node that the pod's node
	// names, tolerations and affinity allow, even when empty. It is the largest
	// allocatable amount among them.
	Largest *resource.Quantity `json:"largest,omitempty"`
}

// RequestParts break down a request, which is Overhead + max(Containers + Sidecars, Init).
// If PodLevel is set, the request is Overhead + PodLevel instead.
type RequestParts struct {
	Containers resource.Quantity `json:"containers,omitzero"`
	Sidecars   resource.Quantity `json:"sidecars,omitzero"`
	// Init is the most that an init container needs, with the sidecars before it.
	Init     resource.Quantity  `json:"init,omitzero"`
	PodLevel *resource.Quantity `json:"podLevel,omitempty"`
	Overhead resource.Quantity  `json:"overhead,omitzero"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations, x := make([]Explanation, len(nodes)), e.newExplainer()
	var fitting []*Explanation
	var names []string
	for i, node := range nodes {
		explanations[i] = x.explain(node, e.Filter(node))
		if explanations[i].Fits {
			fitting, names = append(fitting, &explanations[i]), append(names, node)
		}
	}
	means, byPlugin := e.score(names)
	for i, explanation := range fitting {
		explanation.Score, explanation.Scores = means[i], make(map[string]int64, len(byPlugin))
		for plugin, scores := range byPlugin {
			explanation.Scores[plugin] = scores[i]
		}
	}
	return explanations
}

// An explainer works out once, and only if needed, what is the same for all nodes.
type explainer struct {
	*Evaluation
	whyNotRequired, whyNotAdded func() *nodeset.Diagnosis
	malformed                   func() []string
	largest                     func() []int64
	moved                       core.Moved
}

func (e *Evaluation) newExplainer() explainer {
	return explainer{
		Evaluation:     e,
		whyNotRequired: sync.OnceValue(func() *nodeset.Diagnosis { return e.nodes.Diagnose(e.required.selector) }),
		whyNotAdded:    sync.OnceValue(func() *nodeset.Diagnosis { return e.nodes.Diagnose(e.added.selector) }),
		malformed:      sync.OnceValue(e.malformedTerms),
		largest:        sync.OnceValue(e.largestEligible),
		moved:          e.index.Replay(e.moves),
	}
}

func (e explainer) explain(name string, reason Reason) Explanation {
	row := e.nodes.Row(name)
	x := Explanation{Node: name, Fits: reason.Fits(), Reason: reason, Messages: e.messages(reason, row)}
	switch reason {
	case ReasonFits:
		e.explainScores(&x, row)
	case ReasonNotNamed:
		x.OutsideAffinity, x.Mismatches = true, e.whyNotNamed(row)
	case ReasonCordoned:
		x.Cordoned = true
	case ReasonTaint:
		x.UntoleratedTaint = taints.Blocking(e.nodes.Node(row).Spec.Taints, e.pod.Spec.Tolerations).ToString()
	case ReasonAddedAffinity:
		x.OutsideAffinity, x.Mismatches = true, e.whyNotAdded().Causes(row)
	case ReasonAffinity:
		x.OutsideAffinity, x.Mismatches = true, e.whyOutsideAffinity(row)
	case ReasonFeatures:
		x.MissingFeatures = e.missingFeatures(row)
	case ReasonPorts:
		x.PortConflicts = e.portConflictsIn(row)
	case ReasonInsufficient, ReasonTooSmall:
		for _, r := range e.shortOf(row) {
			x.Shortages = append(x.Shortages, e.shortage(r, row))
		}
	}
	return x
}

func (e explainer) whyNotNamed(row int32) []string {
	switch name := e.pod.Spec.NodeName; {
	case e.required.excludes(row):
		return e.whyOutsideAffinity(row)
	case e.nodes.Row(name) == nodeset.None:
		return []string{fmt.Sprintf("the pod's spec.nodeName is %s, and there is no such node", name)}
	default:
		return []string{"the pod's spec.nodeName is " + name}
	}
}

// whyOutsideAffinity also reports the malformed terms, which the selector leaves out.
func (e explainer) whyOutsideAffinity(row int32) []string {
	var causes []string
	if len(e.required.selector) > 0 || e.malformed() == nil {
		causes = e.whyNotRequired().Causes(row)
	}
	return append(causes, e.malformed()...)
}

func (e *Evaluation) malformedTerms() (causes []string) {
	for i, term := range cmp.Or(nodeset.RequiredAffinity(e.pod), &v1.NodeSelector{}).NodeSelectorTerms {
		if _, err := nodeset.ParseTerm(term); err != nil {
			causes = append(causes, fmt.Sprintf("nodeSelectorTerms[%d] is malformed, and so matches no node: %v", i, err))
		}
	}
	return causes
}

// largestEligible returns, for each of e.resources, the largest allocatable amount among
// the nodes that the pod's node names, tolerations and affinity allow.
func (e *Evaluation) largestEligible() []int64 {
	largest := make([]int64, len(e.resources))
	for row := range e.nodes.ByName() {
		reason := e.filterRow(row)
		if eligible := reason.Fits() || reason.Resolvable() || reason == ReasonTooSmall || reason == ReasonFeatures; !eligible {
			continue
		}
		for _, r := range e.requests {
			allocatable := e.usages[r.resource].At(row).Allocatable
			if e.supplyUnknown(&r, row) {
				allocatable = r.amount
			}
			largest[r.resource] = max(largest[r.resource], allocatable)
		}
	}
	return largest
}

func (e explainer) shortage(r *request, row int32) Shortage {
	name, u := e.resources[r.resource], e.usages[r.resource].At(row)
	s := Shortage{
		Resource: name, Requested: quantity(name, r.amount),
		Free: quantity(name, u.Allocatable-u.Requested), Allocatable: quantity(name, u.Allocatable),
	}
	if largest := max(e.largest()[r.resource], u.Allocatable); r.amount > largest {
		s.Largest = new(quantity(name, largest))
	}
	if name == v1.ResourcePods {
		return s
	}
	b := usage.BreakdownOf(e.pod, name)
	part := func(milli int64) resource.Quantity {
		return quantity(name, usage.Breakdown{Containers: milli}.Total(name))
	}
	s.Parts = RequestParts{Containers: part(b.Containers), Sidecars: part(b.Sidecars), Init: part(b.Init), Overhead: part(b.Overhead)}
	if b.HasPod {
		s.Parts.PodLevel = new(part(b.Pod))
	}
	return s
}

func quantity(name v1.ResourceName, amount int64) resource.Quantity {
	switch {
	case name == v1.ResourceCPU:
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	case usage.InBytes(name) && amount%1024 == 0:
		return *resource.NewQuantity(amount, resource.BinarySI)
	default:
		return *resource.NewQuantity(amount, resource.DecimalSI)
	}
}

func (e explainer) portConflictsIn(row int32) []PortConflict {
	var conflicts []PortConflict
	for _, pod := range e.index.PodsIn(row, e.moved) {
		open := slices.Collect(usage.HostPorts(pod))
		for _, port := range e.ports {
			if slices.ContainsFunc(open, port.Conflicts) {
				conflicts = append(conflicts, PortConflict{portText(port), object.Key(pod).String()})
			}
		}
	}
	slices.SortFunc(conflicts, func(a, b PortConflict) int { return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Pod, b.Pod)) })
	return slices.Compact(conflicts)
}

func portText(port usage.HostPort) string {
	if port.IP == usage.AnyIP {
		return fmt.Sprintf("%d/%s", port.Number, port.Protocol)
	}
	return fmt.Sprintf("%s:%d/%s", port.IP, port.Number, port.Protocol)
}

func (e *Evaluation) explainScores(x *Explanation, row int32) {
	x.Utilization = map[v1.ResourceName]int64{}
	for _, r := range e.scored {
		if u := e.scoredUsage(&r, row); u.Allocatable > 0 {
			x.Utilization[e.resources[r.resource]] = min(u.NonZero+r.amount, u.Allocatable) * 100 / u.Allocatable
		}
	}
	for _, p := range e.preferences {
		if p.rows.Has(row) {
			x.Preferred = append(x.Preferred, fmt.Sprintf("%s (weight %d)", p.term, p.weight))
		}
	}
	x.DiscouragingTaints = e.discouraging(e.nodes.Node(row))
	for _, image := range imagesOf(e.pod) {
		if _, has := e.index.Usage.Image(image).Get(row); has && !slices.Contains(x.Images, image) {
			x.Images = append(x.Images, image)
		}
	}
}
