package extender

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

const metricPrefix = "schedpolicy_extender_"

type metrics struct {
	refusals, errors *prometheus.CounterVec
}

func newMetrics() *metrics {
	byPolicy := func(name, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, []string{"policy"})
	}
	return &metrics{
		refusals: byPolicy("refused_nodes_total", "Nodes refused in filter and preempt calls, by the first policy to refuse each."),
		errors:   byPolicy("policy_errors_total", "Calls in which a policy could not evaluate the pod, or a script failed."),
	}
}

func (m *metrics) countingRefusals(name Policy, c check) check {
	refusals := m.refusals.WithLabelValues(string(name))
	return func(node string, victims []*v1.Pod) verdict {
		v := c(node, victims)
		if !v.fits() {
			refusals.Inc()
		}
		return v
	}
}

// report logs and counts a policy's error.
func (p *Policies) report(ctx context.Context, name Policy, pod *v1.Pod, err error) {
	p.metrics.errors.WithLabelValues(string(name)).Inc()
	klog.FromContext(ctx).Error(err, "A policy failed", "policy", name, "pod", klog.KObj(pod))
}
