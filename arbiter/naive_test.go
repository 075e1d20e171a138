package arbiter_test

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	v1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/arbitertest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

type plainGlobal map[string]any

// naiveNode builds a script's node eagerly, by scanning every object. It assumes
// what the kit generates: one series for each metric, and no clash of keys.
func naiveNode(objects arbiter.Objects, node *v1.Node, o arbiter.Options) plainGlobal {
	var pods []*v1.Pod
	var cpu, memory int64
	for _, pod := range objects.Pods {
		if pod.Spec.NodeName == node.Name && !podstate.Finished(pod) {
			pods = append(pods, pod)
			cpu += naiveRequest(pod, v1.ResourceCPU, 100)
			memory += (naiveRequest(pod, v1.ResourceMemory, 1000*200<<20) + 999) / 1000
		}
	}
	estimate := func(name string, m arbiter.Metric, sampled int64) arbiter.Metric {
		for _, pod := range pods {
			if start := pod.Status.StartTime; o.EstimateNewPods && m.Avg != nil && (start == nil || start.UnixMilli() > sampled) {
				m.Avg = new(*m.Avg + *arbiter.DefaultPodMetric(pod, nil)[name[:3]].Avg)
			}
		}
		return m
	}

	var obi map[string]plainGlobal
	merged, wanted := map[string]arbiter.Metric{}, []string{}
	for _, i := range slices.SortedFunc(slices.Values(objects.Indicants), func(a, b *arbiter.ObservabilityIndicant) int {
		return object.CompareKeys(object.Key(a), object.Key(b))
	}) {
		own := map[string]arbiter.Metric{}
		for name, list := range i.Status.Metrics {
			if i.Spec.TargetRef.Name != node.Name && list[0].TargetItem != node.Name {
				continue
			}
			m, newest := naiveMetric(list[0])
			if len(m.Records) == 0 || o.MaxMetricAge > 0 && o.Now.UnixMilli()-newest > o.MaxMetricAge.Milliseconds() {
				own[name], wanted = arbiter.Metric{}, append(wanted, name)
				continue
			}
			own[name] = estimate(name, m, newest)
			if _, taken := merged[name]; !taken {
				merged[name] = own[name]
			}
		}
		if len(own) > 0 {
			obi = maps.Collect(maps.All(obi))
			obi[i.Namespace+"-"+i.Name] = plainGlobal{"metric": own}
		}
	}
	if len(merged) == 0 {
		wanted = append(wanted, "cpu", "mem")
	}
	for _, name := range wanted {
		if _, taken := merged[name]; !taken {
			merged[name] = estimate(name, arbiter.DefaultNodeMetric(node, nil, o.Now)[name[:3]], math.MaxInt64)
		}
	}
	return plainGlobal{"raw": node, "cpuReq": cpu, "memReq": memory, "obi": obi, "metric": merged}
}

// naiveRequest is in thousandths, as is missing: fractions of a byte add up before they are rounded.
func naiveRequest(pod *v1.Pod, name v1.ResourceName, missing int64) (total int64) {
	read := func(list v1.ResourceList, missing int64) int64 {
		if q, ok := list[name]; ok {
			return q.MilliValue()
		}
		return missing
	}
	// With pod-level requests, nothing is assumed for a resource that the pod names anywhere.
	if pod.Spec.Resources != nil {
		names := func(list v1.ResourceList) bool { return read(list, -1) >= 0 }
		containerNames := func(c v1.Container) bool { return names(c.Resources.Requests) }
		if names(pod.Spec.Overhead) || slices.ContainsFunc(slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers), containerNames) {
			missing = 0
		}
	}
	for _, c := range pod.Spec.Containers {
		total += read(c.Resources.Requests, missing)
	}
	var sidecars, largestInit int64
	for _, c := range pod.Spec.InitContainers {
		if c.RestartPolicy != nil {
			sidecars += read(c.Resources.Requests, missing)
		} else {
			largestInit = max(largestInit, sidecars+read(c.Resources.Requests, missing))
		}
	}
	total = max(total+sidecars, largestInit)
	if pod.Spec.Resources != nil {
		total = read(pod.Spec.Resources.Requests, total)
	}
	return total + read(pod.Spec.Overhead, 0)
}

func naiveMetric(series arbiter.Series) (m arbiter.Metric, newest int64) {
	var values []float64
	var sum float64
	for _, record := range series.Records {
		if value, err := strconv.ParseFloat(record.Value, 64); err == nil && !math.IsNaN(value-value) {
			values, sum, newest = append(values, value), sum+value, max(newest, record.Timestamp)
		}
	}
	if len(values) == 0 {
		return arbiter.Metric{Series: series}, series.EndTime.UnixMilli()
	}
	return arbiter.Metric{Series: series, Avg: new(sum / float64(len(values))), Max: new(slices.Max(values)), Min: new(slices.Min(values))}, newest
}

func TestNodeEqualsNaiveVersion(t *testing.T) {
	// The naive version adds the estimate pod by pod, which rounds differently.
	const text = `x => JSON.stringify(x, (k, v) => k === 'creationTimestamp' ? undefined : typeof v === 'number' ? v.toPrecision(14) :
		v && typeof v === 'object' && !Array.isArray(v) ? Object.fromEntries(Object.entries(v).sort((a, b) => a[0] < b[0] ? -1 : 1)) : v)`
	rapid.Check(t, func(t *rapid.T) {
		s := arbitertest.Scenarios().Draw(t, "scenario")
		for _, node := range s.Objects.Nodes {
			want, err := json.Marshal(naiveNode(s.Objects, node, s.Options))
			if err != nil {
				t.Fatal(err)
			}
			s.Options.Scripts = compile(t, "const text = "+text+"; console.log('%s', text(node)); console.log('%s', text("+string(want)+"))")
			log := evaluate(t, arbiter.NewSnapshot(s.Objects), s.Pod, s.Options).Explain(t.Context(), []string{node.Name})[0].Scripts[0].Log
			same(t, log[0], log[1])
		}
	})
}
