package fleet_test

import (
	"fmt"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// BenchmarkBuy buys for about 5,000 pods, from no nodes.
func BenchmarkBuy(b *testing.B) {
	options, change := fleet.Options{Machines: ec2()}, cluster.Apply(parse(mixed(1, 1100)...))
	for b.Loop() {
		order := must(fleet.Buy(b.Context(), new(cluster.Snapshot), options, change))
		if order.Verdict != verdict.Yes {
			b.Fatal(order.Findings)
		}
		b.ReportMetric(float64(len(order.Pods)), "pods")
		b.ReportMetric(order.Price.After/order.Price.LowerBound, "price/bound")
	}
}

func BenchmarkConsolidate(b *testing.B) {
	options := fleet.ConsolidateOptions{Options: fleet.Options{Machines: ec2()}}
	for _, nodes := range []int{100, 1000} {
		b.Run(fmt.Sprint(nodes, "-nodes"), func(b *testing.B) {
			snap := loose(b, 1, nodes, options.Machines)
			for b.Loop() {
				plan := must(fleet.Consolidate(b.Context(), snap, options))
				b.ReportMetric(plan.Price.After/plan.Price.Before, "price/before")
				b.ReportMetric(plan.Price.After/plan.Price.LowerBound, "price/bound")
				b.ReportMetric(float64(plan.Evicted)/float64(len(snap.Objects().Pods)-nodes), "evictions/pod")
			}
		})
	}
}
