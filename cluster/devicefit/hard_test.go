package devicefit_test

import (
	"fmt"
	"strings"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func profile(name string) string {
	return selecting("device.attributes['d'].profile == '" + name + "'")
}

// partitioned gives n0 some GPUs with eight slots of memory, which can be split as NVIDIA's can.
func partitioned(boards int) *world {
	var devices []resourcev1.Device
	var sets []string
	counters := func(first, slots, cores int) string {
		text := fmt.Sprintf("memory: {value: %dGi}, multiprocessors: {value: %d}", 5*slots, 14*cores)
		for slot := range slots {
			text += fmt.Sprintf(", slot%d: {value: 1}", first+slot)
		}
		return "counters: {" + text + "}"
	}
	for board := range boards {
		sets = append(sets, fmt.Sprintf("{name: gpu%d, %s}", board, counters(0, 8, 7)))
		for _, p := range []struct{ cores, slots, places int }{{1, 1, 7}, {2, 2, 3}, {3, 4, 2}, {4, 4, 1}, {7, 8, 1}} {
			devices = append(devices, gpus(p.places, func(i int) string {
				return fmt.Sprintf("name: gpu%[1]d-%[2]dg-%[3]d, attributes: {profile: {string: %[2]dg}, board: {int: %[1]d}}, consumesCounters: [{counterSet: gpu%[1]d, %[4]s}]",
					board, p.cores, i, counters(i*p.slots, p.slots, p.cores))
			})...)
		}
	}
	const two = "pool: {resourceSliceCount: 2}"
	return newWorld().slice("n0", devices, two).slice("n0", nil, two, "sharedCounters: ["+strings.Join(sets, ", ")+"]")
}

func separately(n int, more func(i int) string) string {
	var list []string
	for i := range n {
		list = append(list, asks(fmt.Sprint("r", i), 1, more(i)))
	}
	return requests(list...)
}

func numbered(i int) string { return fmt.Sprintf("attributes: {index: {int: %d}}", i) }

// A hardCase makes kube-scheduler try very many combinations.
type hardCase struct {
	name  string
	world *world
	// last is the last device of the first solution, or "" if there is none.
	last string
}

func hardCases() []hardCase {
	nics := gpus(8, func(int) string { return "allowMultipleAllocations: true, capacity: {bandwidth: {value: 100}}" })
	bandwidth := func(n int) string { return fmt.Sprintf("capacity: {requests: {bandwidth: %d}}", n) }
	index := func(test string) string { return selecting("device.attributes['d'].index " + test) }
	var lists []string
	for i := range 9 {
		lists = append(lists, fmt.Sprintf("{name: r%d, firstAvailable: [{name: a, deviceClassName: gpu, count: 3}, {name: b, deviceClassName: gpu, count: 2}]}", i))
	}
	return []hardCase{
		{"17-of-16", newWorld().slice("n0", gpus(16, numbered)).claim("want", requests(asks("a", 17))), ""},
		{"32-of-31", newWorld().slice("n0", gpus(31, numbered)).claim("want", requests(asks("a", 32))), ""},
		{"9-requests-for-8", newWorld().slice("n0", gpus(8, numbered)).claim("want", separately(9, plain)), ""},
		{"32-different-requests-for-31", newWorld().slice("n0", gpus(31, numbered)).claim("want", separately(32, func(i int) string { return index(fmt.Sprint("!= ", i)) })), ""},
		{"the-last-request-needs-the-first-devices", newWorld().slice("n0", gpus(32, numbered)).claim("want", requests(asks("a", 16), asks("b", 16, index("< 16")))), "g15"},
		{"17-alike-of-2x16", newWorld().slice("n0", gpus(32, inNUMA(16))).claim("want", requests(asks("a", 9), asks("b", 8))+", constraints: [{matchAttribute: d/numa}]"), ""},
		{"17-distinct-of-16x2", newWorld().slice("n0", gpus(32, inNUMA(2))).claim("want", requests(asks("a", 17))+", constraints: [{distinctAttribute: d/numa}]"), ""},
		{"9-lists-for-18", newWorld().slice("n0", gpus(18, plain)).claim("want", requests(lists...)), "g17"},
		{"17-shares-of-8x2", newWorld().slice("n0", nics).claim("want", separately(17, func(int) string { return bandwidth(40) })), ""},
		{"shares-of-two-sizes", newWorld().slice("n0", nics).claim("want", separately(16, func(i int) string { return bandwidth(40 + i/8*20) })), "g7"},
		{"partitions-that-overlap", partitioned(8).claim("want", requests(asks("a", 9, profile("3g")), asks("b", 8, profile("4g")))), ""},
		{"partitions-that-just-fit", partitioned(8).claim("want", requests(asks("a", 8, profile("3g")), asks("b", 8, profile("4g")))), "gpu7-4g-0"},
		{"small-partitions-first", partitioned(8).claim("want", requests(asks("a", 14, profile("1g")), asks("b", 6, profile("7g")), asks("c", 1, profile("2g")))), ""},
	}
}

func TestHardCases(t *testing.T) {
	for _, c := range hardCases() {
		t.Run(c.name, func(t *testing.T) {
			x := c.world.explain(t)
			if c.last == "" {
				cf.Same(t, "verdict", x.Reason, devicefit.ReasonNoDevices)
				return
			}
			cf.Same(t, "verdict", x.Reason, devicefit.ReasonFits)
			cf.Same(t, "last device", x.Devices[len(x.Devices)-1].Device, "d/n0/"+c.last)
		})
	}
}

// BenchmarkHardCases measures one node from a new snapshot, so it includes running the selectors.
func BenchmarkHardCases(b *testing.B) {
	for _, c := range hardCases() {
		b.Run(c.name, func(b *testing.B) {
			pod := podWith("new", "want")
			for b.Loop() {
				if fits := evaluate(b, devicefit.NewSnapshot(c.world.Objects), pod).Filter("n0").Fits(); fits != (c.last != "") {
					b.Fatal("fits: ", fits)
				}
			}
		})
	}
}
