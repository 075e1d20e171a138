package arbiter

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter/internal/jsonview"
)

var (
	viewPod    = jsonview.For[*v1.Pod]()
	viewNode   = jsonview.For[*v1.Node]()
	viewMetric = jsonview.For[*Metric]()
)

// podGlobal is the global pod. It has the fields of every generation of Arbiter.
func podGlobal(pod *v1.Pod) jsonview.Object {
	return jsonview.Map{"metric": viewMetrics(DefaultPodMetric(pod, nil)), "obi": nil, "raw": viewPod(pod)}
}

func viewMetrics(metrics map[string]Metric) jsonview.Map {
	views := make(jsonview.Map, len(metrics))
	for name, metric := range metrics {
		views[name] = viewMetric(&metric)
	}
	return views
}

// A nodeGlobal is the global node of one run. Each field is worked out from the snapshot if
// and when the script reads it, so there is no converted copy to keep current.
type nodeGlobal struct {
	*Evaluation
	node      *v1.Node
	requested *amounts // nil until first read
}

func (*nodeGlobal) Keys() []string { return []string{"cpuReq", "memReq", "metric", "obi", "raw"} }

func (n *nodeGlobal) Field(key string) (jsonview.Value, bool) {
	switch key {
	case "raw":
		return viewNode(n.node), true
	case "cpuReq":
		return float64(n.requests().cpu), true
	case "memReq":
		return float64(n.requests().memory), true
	case "obi":
		if indicants := n.snapshot.indicants.of(n.node.Name); len(indicants) > 0 {
			return &obiField{n, indicants}, true
		}
		return nil, true
	case "metric":
		return n.byName(), true
	default:
		return nil, false
	}
}

func (n *nodeGlobal) requests() amounts {
	if n.requested == nil {
		n.requested = new(n.snapshot.pods.requests(n.node.Name, n.ownCopy))
	}
	return *n.requested
}

// An obiField is node.obi, which keeps the indicants apart. Of two with one key,
// it shows the first.
type obiField struct {
	node      *nodeGlobal
	indicants []*indicant
}

func (o *obiField) Keys() []string {
	keys := make([]string, len(o.indicants))
	for at, i := range o.indicants {
		keys[at] = i.key
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (o *obiField) Field(key string) (jsonview.Value, bool) {
	at := slices.IndexFunc(o.indicants, func(i *indicant) bool { return i.key == key })
	if at < 0 {
		return nil, false
	}
	return &obiEntry{o.node, o.indicants[at].readings}, true
}

// An obiEntry is node.obi[key], and its one field is an obiMetrics.
type obiEntry struct {
	node     *nodeGlobal
	readings map[string]*reading
}

func (*obiEntry) Keys() []string { return []string{"metric"} }

func (o *obiEntry) Field(key string) (jsonview.Value, bool) { return (*obiMetrics)(o), key == "metric" }

type obiMetrics obiEntry

func (o *obiMetrics) Keys() []string { return slices.Sorted(maps.Keys(o.readings)) }

func (o *obiMetrics) Field(name string) (jsonview.Value, bool) {
	r, ok := o.readings[name]
	if !ok {
		return nil, false
	}
	return viewMetric(o.node.current(name, r)), true
}

// byName is node.metric, which merges the indicants, and has defaults where
// they have no records.
func (n *nodeGlobal) byName() jsonview.Value {
	merged := jsonview.Map{}
	var empty []string
	for _, i := range n.snapshot.indicants.of(n.node.Name) {
		for name, r := range i.readings {
			if !n.usable(r) {
				empty = append(empty, name)
			} else if merged[name] == nil {
				merged[name] = viewMetric(n.current(name, r))
			}
		}
	}
	if len(merged) == 0 {
		empty = append(empty, nameCPU, nameMem)
	}
	for _, name := range empty {
		if merged[name] == nil {
			merged[name] = viewMetric(n.fallback(name))
		}
	}
	return merged
}

// usable reports whether the reading has records, and they are not too old.
func (e *Evaluation) usable(r *reading) bool {
	maxAge := e.options.MaxMetricAge
	return r.Records != nil && (maxAge == 0 || r.newest >= e.options.Now.Add(-maxAge).UnixMilli())
}

// current applies the maximum age and the estimate to a reading.
func (n *nodeGlobal) current(name string, r *reading) *Metric {
	switch {
	case !n.usable(r):
		return new(Metric)
	case r.Unit == conventionalUnit(name):
		return n.estimate(name, &r.Metric, r.newest)
	default:
		return &r.Metric
	}
}

// fallback is the default for a name that means CPU or memory, and otherwise a
// metric with no records.
func (n *nodeGlobal) fallback(name string) *Metric {
	if name == nameMemory {
		name = nameMem
	}
	return n.estimate(name, new(DefaultNodeMetric(n.node, nil, n.options.Now)[name]), notStarted)
}

// estimate adds to the average the predicted use of the pods that started after
// the metric was sampled.
func (n *nodeGlobal) estimate(name string, metric *Metric, sampled int64) *Metric {
	if !n.options.EstimateNewPods || metric.Avg == nil || conventionalUnit(name) == "" {
		return metric
	}
	limits := n.snapshot.pods.limitsSince(n.node.Name, sampled, n.ownCopy)
	unseen := limits.memory
	if name == nameCPU {
		unseen = limits.cpu
	}
	estimated := *metric
	estimated.Avg = new(*metric.Avg + predicted(unseen))
	return &estimated
}
