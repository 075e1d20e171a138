package arbiter

import (
	"fmt"
	"maps"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// A Diagnostic is something that fails no script, but may explain a score: a
// Score that is ignored, or a metric that is missing, stale or hidden by another.
type Diagnostic struct {
	// Script, Node and Metric name what it concerns, where they apply.
	Script  string `json:"script,omitempty"`
	Node    string `json:"node,omitempty"`
	Metric  string `json:"metric,omitempty"`
	Message string `json:"message"`
}

// String returns one printable line.
func (d Diagnostic) String() string {
	if d.Node == "" {
		return printable.Line(d.Message)
	}
	return printable.Line("node " + d.Node + ": " + d.Message)
}

// Diagnostics returns those about the choice of scripts, then those about the
// metrics of each of the nodes, of which there may be none. It runs no script.
func (e *Evaluation) Diagnostics(nodes []string) []Diagnostic {
	all := slices.Clone(e.diagnostics)
	for _, node := range nodes {
		if e.HasScore() && e.snapshot.nodes.Has(node) {
			all = append(all, e.diagnoseMetrics(node)...)
		}
	}
	return all
}

func (e *Evaluation) diagnoseMetrics(node string) (found []Diagnostic) {
	note := func(metric, format string, args ...any) {
		found = append(found, Diagnostic{Node: node, Metric: metric, Message: fmt.Sprintf(format, args...)})
	}
	indicants := e.snapshot.indicants.of(node)
	if len(indicants) == 0 {
		note("", "no metrics")
		return found
	}
	keyHolders, nameHolders, listed := map[string]*indicant{}, map[string]*indicant{}, map[string]bool{}
	for _, i := range indicants {
		if holder := keyHolders[i.key]; holder != nil {
			note("", "%v hides %v in node.obi: both have the key %s", holder, i, i.key)
		} else {
			keyHolders[i.key] = i
		}
		for _, name := range slices.Sorted(maps.Keys(i.readings)) {
			listed[name] = true
			r := i.readings[name]
			unit := conventionalUnit(name)
			wrongUnit := unit != "" && r.Unit != unit
			if e.options.EstimateNewPods && e.usable(r) && wrongUnit {
				note(name, "metric %s of %v gets no estimate for new pods: its unit is %q, not %q", name, i, r.Unit, unit)
			}
			switch {
			case r.Records == nil:
				note(name, "metric %s of %v has no records", name, i)
			case !e.usable(r):
				note(name, "metric %s of %v is older than %v", name, i, e.options.MaxMetricAge)
			case nameHolders[name] != nil:
				note(name, "%v hides %v in node.metric: both have a metric %s", nameHolders[name], i, name)
			default:
				nameHolders[name] = i
				if r.Avg == nil {
					note(name, "metric %s of %v holds no finite number", name, i)
				}
			}
		}
	}
	if !listed[nameCPU] {
		note(nameCPU, "no metric %s", nameCPU)
	}
	if !listed[nameMemory] && !listed[nameMem] {
		note(nameMemory, "no metric %s", nameMemory)
	}
	return found
}
