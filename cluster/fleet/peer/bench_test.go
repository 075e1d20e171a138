package peer

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

const catalogue = "../testdata/machines.csv"

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func cpuOf(work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	start := used()
	work()
	return used() - start
}

// A side is one way to plan. It reports what its plan costs.
type side func(b *testing.B, objects cluster.Objects, machines []fleet.Machine)

// compare runs both sides on each seed of a generated cluster. The baseline may be nil.
func compare(b *testing.B, kind string, size, seeds int, ours, baseline side) {
	machines := must(fleet.ReadCatalogue(bytes.NewReader(must(os.ReadFile(catalogue)))))
	for seed := 1; seed <= seeds; seed++ {
		b.Run(fmt.Sprintf("%s-%d/seed-%d", kind, size, seed), func(b *testing.B) {
			text := must(exec.CommandContext(b.Context(), "python3", "testdata/fleets.py", kind, fmt.Sprint(seed), fmt.Sprint(size), catalogue).Output())
			var r dump.Reader
			check(r.Read(b.Context(), kind, bytes.NewReader(text)))
			b.Run("ours", func(b *testing.B) { ours(b, r.Objects(), machines) })
			if baseline != nil {
				b.Run("baseline", func(b *testing.B) { baseline(b, r.Objects(), machines) })
			}
		})
	}
}

func report(b *testing.B, price float64, cpu time.Duration, v verdict.Verdict) {
	if v != verdict.Yes {
		b.Errorf("the verdict is %s", v)
	}
	b.ReportMetric(price, "price")
	b.ReportMetric(cpu.Seconds(), "cpu-s")
}

func BenchmarkBuy(b *testing.B) {
	ours := func(b *testing.B, objects cluster.Objects, machines []fleet.Machine) {
		var order *fleet.Order
		cpu := cpuOf(func() {
			order = must(fleet.Buy(b.Context(), cluster.NewSnapshot(objects), fleet.Options{Machines: machines}, cluster.Schedule(objects.Pods...)))
		})
		report(b, order.Price.After, cpu, order.Verdict)
		b.ReportMetric(order.Price.LowerBound, "bound")
		reserve := 0.0
		for _, p := range order.Reserve {
			reserve += p.Price
		}
		b.ReportMetric(reserve, "reserve")
		b.ReportMetric(stallsOfOrder(b.Context(), cluster.NewSnapshot(objects), order), "stalls")
	}
	baseline := func(b *testing.B, objects cluster.Objects, machines []fleet.Machine) {
		ctx, k := newKarpenter(b.Context(), machines)
		result := k.buy(ctx, cluster.NewSnapshot(objects))
		report(b, k.priceOf(result.Snapshot), k.cpu, result.Verdict)
	}
	compare(b, "pending", 5000, 5, ours, baseline)
	compare(b, "pending-plain", 5000, 5, ours, baseline)
}

func BenchmarkConsolidate(b *testing.B) {
	ours := func(b *testing.B, objects cluster.Objects, machines []fleet.Machine) {
		var plan *fleet.Plan
		cpu := cpuOf(func() {
			plan = must(fleet.Consolidate(b.Context(), cluster.NewSnapshot(objects), fleet.ConsolidateOptions{Options: fleet.Options{Machines: machines}}))
		})
		report(b, plan.Price.After, cpu, plan.Verdict)
		b.ReportMetric(plan.Price.LowerBound, "bound")
		b.ReportMetric(float64(plan.Evicted), "evictions")
		b.ReportMetric(stallsOfPlan(b.Context(), cluster.NewSnapshot(objects), plan), "stalls")
	}
	baseline := func(b *testing.B, objects cluster.Objects, machines []fleet.Machine) {
		ctx, k := newKarpenter(b.Context(), machines)
		after, evictions := k.consolidate(ctx, cluster.NewSnapshot(objects))
		b.ReportMetric(k.priceOf(after), "price")
		b.ReportMetric(k.cpu.Seconds(), "cpu-s")
		b.ReportMetric(float64(evictions), "evictions")
	}
	for _, kind := range []string{"loose", "tight"} {
		compare(b, kind, 30, 5, ours, baseline)
		compare(b, kind, 100, 3, ours, baseline)
		compare(b, kind, 1000, 1, ours, nil) // Karpenter is far too slow for this.
	}
}
