package nodefit

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// String says in one line why the node was refused, or what its score rests
// on. It leaves out the node's name and score, so nodes in like positions get
// the same text.
func (x Explanation) String() string { return printable.Line(strings.Join(x.clauses(), "; ")) }

func (x Explanation) clauses() (clauses []string) {
	switch x.Reason {
	case ReasonFits:
		return x.scoreClauses()
	case ReasonUnknownNode:
		return []string{phrase.UnknownNode}
	case ReasonCordoned:
		return []string{"the node is cordoned"}
	case ReasonTaint:
		return []string{fmt.Sprintf("the taint %s is not tolerated", x.UntoleratedTaint)}
	case ReasonFeatures:
		return []string{"the node does not declare " + phrase.List(x.MissingFeatures, "or")}
	case ReasonAddedAffinity:
		return []string{"by the scheduler's addedAffinity, " + strings.Join(x.Mismatches, "; or ")}
	case ReasonAffinity, ReasonNotNamed:
		return []string{strings.Join(x.Mismatches, "; or ")}
	}
	for _, c := range x.PortConflicts {
		clauses = append(clauses, fmt.Sprintf("host port %s is held by %s", c.Port, c.Pod))
	}
	for _, s := range x.Shortages {
		clauses = append(clauses, s.text())
	}
	return clauses
}

func (x Explanation) scoreClauses() (clauses []string) {
	var used []string
	for _, name := range slices.Sorted(maps.Keys(x.Utilization)) {
		used = append(used, fmt.Sprintf("%d%% of %s", x.Utilization[name], name))
	}
	add := func(format string, items []string) {
		if len(items) > 0 {
			clauses = append(clauses, fmt.Sprintf(format, phrase.List(items, "and")))
		}
	}
	add("%s would be requested", used)
	add("the node meets the preferred %s", x.Preferred)
	add("the pod does not tolerate %s", x.DiscouragingTaints)
	add("the node has pulled %s", x.Images)
	if len(clauses) == 0 {
		return []string{"fits"}
	}
	return clauses
}

func (s Shortage) text() string {
	if s.Resource == v1.ResourcePods {
		return fmt.Sprintf("too many pods: the node takes %s", &s.Allocatable)
	}
	requested := fmt.Sprintf("insufficient %s: %s requested%s", s.Resource, s.figure(s.Requested), s.partsText())
	switch {
	case s.Largest == nil && s.Allocatable.IsZero():
		return requested + ", and the node has none"
	case s.Largest == nil && s.Free.Sign() < 0:
		return fmt.Sprintf("%s, and the node's pods already request more than its %s", requested, s.figure(s.Allocatable))
	case s.Largest == nil:
		return fmt.Sprintf("%s, %s free of %s", requested, s.figure(s.Free), s.figure(s.Allocatable))
	case s.Largest.IsZero():
		return requested + ", and no eligible node has any"
	default:
		return fmt.Sprintf("%s, more than any eligible node has even when empty (%s at most)", requested, s.figure(*s.Largest))
	}
}

// partsText is empty where the containers are all there is to the request.
func (s Shortage) partsText() string {
	var parts []string
	add := func(what string, q resource.Quantity) {
		if !q.IsZero() {
			parts = append(parts, what+" "+s.figure(q))
		}
	}
	switch p := s.Parts; {
	case p.PodLevel != nil:
		add("pod-level", *p.PodLevel)
	case p.Init.MilliValue() > p.Containers.MilliValue()+p.Sidecars.MilliValue():
		what := "init container"
		if !p.Sidecars.IsZero() {
			what += " and the sidecars before it"
		}
		add(what, p.Init)
	case p.Sidecars.IsZero() && p.Overhead.IsZero():
		return ""
	default:
		add("containers", p.Containers)
		add("sidecars", p.Sidecars)
	}
	add("overhead", s.Parts.Overhead)
	return " (" + strings.Join(parts, " + ") + ")"
}

// figure keeps to one kind of unit, which a quantity's own String does not.
func (s Shortage) figure(q resource.Quantity) string {
	switch {
	case usage.InBytes(s.Resource):
		return amount.Format(q.Value())
	case s.Resource == v1.ResourceCPU:
		return strconv.FormatFloat(float64(q.MilliValue())/1000, 'f', -1, 64)
	default:
		return strconv.FormatInt(q.Value(), 10)
	}
}
