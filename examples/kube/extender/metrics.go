package extender

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	v1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/schedpolicy/schedpolicy/cluster"
)

const metricPrefix = "schedpolicy_extender_"

type metrics struct {
	refusals, errors *prometheus.CounterVec // by policy
	cacheUp          *prometheus.GaugeVec   // by resource
	cacheErrors      *prometheus.CounterVec // by resource
}

func newMetrics(chosen []Policy) *metrics {
	counter := func(name, label, help string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: metricPrefix + name, Help: help}, []string{label})
	}
	m := &metrics{
		refusals:    counter("refused_nodes_total", "policy", "Nodes refused in filter and preempt calls, by the first policy to refuse each."),
		errors:      counter("policy_errors_total", "policy", "Calls in which a policy could not evaluate the pod, or a script failed."),
		cacheErrors: counter("cache_errors_total", "resource", "Requests to list or watch a resource that failed."),
		cacheUp: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: metricPrefix + "cache_up", Help: "1 while a resource's cache follows the API server, and 0 while it cannot.",
		}, []string{"resource"}),
	}
	// A counter that first appears at 1 shows no increase to alert on.
	for _, name := range chosen {
		m.refusals.WithLabelValues(string(name))
		m.errors.WithLabelValues(string(name))
	}
	return m
}

func (m *metrics) collectors() []prometheus.Collector {
	return []prometheus.Collector{m.refusals, m.errors, m.cacheUp, m.cacheErrors}
}

func (m *metrics) countRefusals(refusals []*cluster.Refusal) {
	for _, refusal := range refusals {
		if refusal != nil {
			m.refusals.WithLabelValues(refusal.Policy).Inc()
		}
	}
}

// report logs and counts a policy's error.
func (p *Policies) report(ctx context.Context, name Policy, pod *v1.Pod, err error) {
	p.metrics.errors.WithLabelValues(string(name)).Inc()
	klog.FromContext(ctx).Error(err, "A policy failed", "policy", name, "pod", klog.KObj(pod))
}
