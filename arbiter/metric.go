package arbiter

import (
	"math"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PredictedRatio is the share of its capacity that a node without metrics is
// taken to use, and of its limits that a pod is.
const PredictedRatio = 0.6

// The names and units that Arbiter uses by convention. Its defaults say "mem",
// and its indicants mostly "memory".
const (
	nameCPU    = "cpu"
	nameMem    = "mem"
	nameMemory = "memory"

	unitMillicores = "m"
	unitBytes      = "byte"
)

// A Metric is a series with its summary, as a script sees it.
type Metric struct {
	Series
	// Avg, Max and Min are over the records that hold finite numbers, and nil if
	// none does.
	Avg *float64 `json:"avg,omitempty"`
	Max *float64 `json:"max,omitempty"`
	Min *float64 `json:"min,omitempty"`
}

// DefaultNodeMetric returns metrics if there are any. Otherwise it predicts
// "cpu" in millicores and "mem" in bytes from the node's capacity, or from 2
// cores and 4 GiB where it reports none, for an hour either side of now.
func DefaultNodeMetric(node *v1.Node, metrics map[string]Metric, now time.Time) map[string]Metric {
	if len(metrics) > 0 {
		return metrics
	}
	if node == nil {
		node = new(v1.Node)
	}
	return predict(capacityOf(node), Series{StartTime: metav1.NewTime(now.Add(-time.Hour)), EndTime: metav1.NewTime(now.Add(time.Hour))})
}

// DefaultPodMetric returns metrics if there are any. Otherwise it predicts
// "cpu" in millicores and "mem" in bytes from the limits of the pod's
// containers, where a missing limit stands for 100 millicores or 100 MiB.
func DefaultPodMetric(pod *v1.Pod, metrics map[string]Metric) map[string]Metric {
	if len(metrics) > 0 {
		return metrics
	}
	if pod == nil {
		pod = new(v1.Pod)
	}
	return predict(limitsOf(pod), Series{})
}

func predict(bound amounts, series Series) map[string]Metric {
	flat := func(value float64) Metric { return Metric{series, new(value), new(value), new(value)} }
	return map[string]Metric{nameCPU: flat(predicted(bound.cpu)), nameMem: flat(predicted(bound.memory))}
}

// The outer conversion forces rounding. Without it, the compiler may fuse this
// product with a later addition on some processors, and the last digit would differ.
func predicted(bound int64) float64 { return float64(float64(bound) * PredictedRatio) }

// A reading is a measured metric and the time of its newest sample.
type reading struct {
	Metric
	newest int64 // Unix milliseconds
}

// summarize aggregates the records, in their order.
func summarize(series Series) *reading {
	if len(series.Records) == 0 {
		return new(reading)
	}
	r := &reading{Metric: Metric{Series: series}}
	var count, sum, mean float64
	highest, lowest := math.Inf(-1), math.Inf(1)
	for _, record := range series.Records {
		value, err := strconv.ParseFloat(record.Value, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			continue
		}
		count++
		sum, mean = sum+value, mean-mean/count+value/count
		highest, lowest = max(highest, value), min(lowest, value)
		r.newest = max(r.newest, record.Timestamp)
	}
	if r.newest == 0 && !series.EndTime.IsZero() {
		r.newest = series.EndTime.UnixMilli()
	}
	if count == 0 {
		return r
	}
	// The running mean rounds differently, so it serves only if the sum overflows.
	if !math.IsInf(sum, 0) {
		mean = sum / count
	}
	r.Avg, r.Max, r.Min = &mean, &highest, &lowest
	return r
}
