package devicefit_test

import (
	"fmt"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func inNUMA(size int) func(int) string {
	return func(i int) string { return fmt.Sprintf("attributes: {numa: {int: %d}}", i/size) }
}

func TestExplanations(t *testing.T) {
	const want, one = "request a of claim want ", "request a of claim want needs 1 device of class gpu and can have 0 "
	shared := func(policy string) func(int) string {
		return func(int) string {
			return "allowMultipleAllocations: true, capacity: {memory: {value: 10, requestPolicy: {" + policy + "}}}"
		}
	}
	memory := func(amount string) string { return "capacity: {requests: {memory: '" + amount + "'}}" }
	for _, c := range []struct {
		world  *world
		reason devicefit.Reason
		text   string
	}{
		{newWorld().slice("n0", gpus(3, plain)).holder("old", "g0").claim("want", requests(asks("a", 2))),
			devicefit.ReasonFits, want + "would get g1 and g2"},
		{newWorld().claim("want", requests(asks("a", 1))),
			devicefit.ReasonNoDevices, want + "needs 1 device of class gpu, and the node has no devices"},
		{newWorld().slice("n0", gpus(2, plain)).claim("want", requests(asks("a", 3))),
			devicefit.ReasonNoDevices, want + "needs 3 devices of class gpu and can have 2, which is all that the node has"},
		{newWorld().slice("n0", gpus(4, inNUMA(3))).slice("n0", gpus(1, plain), "driver: other").holder("p", "g0").holder("q", "g1").
			claim("want", requests(asks("a", 2, selecting("device.attributes['d'].numa == 0")))),
			devicefit.ReasonNoDevices, want + "needs 2 devices of class gpu and can have 1 (1 not of the class, 1 not matching device.attributes['d'].numa == 0, 2 held by shop/p and shop/q)"},
		{newWorld().slice("n0", gpus(2, plain)).claim("want", requests(asks("first", 2), asks("a", 1), asks("last", 9))),
			devicefit.ReasonNoDevices, one + "(2 taken by request first)"},
		// The larger group counts, although the search starts with the other.
		{newWorld().slice("n0", gpus(6, inNUMA(3))).holder("p", "g0").claim("want", requests(asks("a", 4))+", constraints: [{matchAttribute: d/numa}]"),
			devicefit.ReasonNoDevices, want + "needs 4 devices of class gpu and can have 3 (1 held by shop/p, 2 ruled out by matchAttribute d/numa)"},
		{newWorld().slice("n0", gpus(1, func(int) string { return "taints: [{key: hot, value: very, effect: NoExecute}]" })).claim("want", requests(asks("a", 1))),
			devicefit.ReasonNoDevices, one + "(1 tainted hot=very:NoExecute)"},
		{partitioned(1).holder("p", "gpu0-7g-0").claim("want", requests(asks("a", 1, profile("3g")))),
			devicefit.ReasonNoDevices, one + "(12 not matching device.attributes['d'].profile == '3g', 2 short of the counter memory)"},
		{newWorld().slice("n0", gpus(1, shared(""))).holder("p", "g0", "shareID: s, consumedCapacity: {memory: 9500m}").claim("want", requests(asks("a", 1, memory("501m")))),
			devicefit.ReasonNoDevices, one + "(1 without enough memory beside shop/p)"},
		{newWorld().slice("n0", gpus(1, shared(""))).holder("p", "g0", "shareID: s, consumedCapacity: {memory: 9500m}").claim("want", requests(asks("a", 1, memory("500m")))),
			devicefit.ReasonFits, want + "would get g0"},
		{newWorld().slice("n0", gpus(1, shared("default: 1, validRange: {min: 1, step: 2}"))).claim("want", requests(asks("a", 1, memory("1e30")))),
			devicefit.ReasonError, `claim shop/want, request a: checking capacity for device d/n0/g0: capacity "memory": capacity request cannot be represented in the device's range arithmetic`},
		{newWorld().slice("n0", gpus(1, shared(""))).claim("want", requests(asks("a", 1, memory("-1")))),
			devicefit.ReasonError, `claim shop/want, request a: checking capacity for device d/n0/g0: capacity "memory": capacity value is negative`},
		{newWorld().slice("n0", gpus(2, plain)).holder("p", "g1").claim("want", requests(asks("a", 0, "allocationMode: All"))),
			devicefit.ReasonNoDevices, want + "needs all 2 matching devices of class gpu and can have 1 (1 held by shop/p)"},
		{newWorld().slice("n0", gpus(1, plain), "pool: {resourceSliceCount: 2}").claim("want", requests(asks("a", 1))),
			devicefit.ReasonNoDevices, want + "needs 1 device of class gpu, and the node has no devices; pool d/n0 supplies nothing, as it has 1 of 2 slices"},
		{newWorld().slice("n0", gpus(2, func(int) string { return "name: twice" })).claim("want", requests(asks("a", 1))),
			devicefit.ReasonInvalidPool, want + "needs 1 device of class gpu, and the node has no devices; pool d/n0 supplies nothing, as it has two devices named twice"},
		{newWorld().claim("want", "", "status: {allocation: {nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: Exists}]}]}}}"),
			devicefit.ReasonClaimUnavailable, "claim want has devices that the node cannot reach: rack is required, and no node has the label rack"},
		{newWorld().slice("n0", gpus(1, plain)).claim("want", requests(asks("a", 1, selecting("1")))),
			devicefit.ReasonError, "claim shop/want: selector #0: CEL compile error: must evaluate to bool or the unknown type, not int"},
		{newWorld().claim("want", requests(asks("a", 30), asks("b", 3))),
			devicefit.ReasonError, "claim shop/want, request b: adding 3 devices exceeds the claim limit of 32, with 30 already accounted for"},
		{newWorld().claim("want", requests(asks("a", -1))), devicefit.ReasonError, "claim shop/want, request a: the count -1 is negative"},
		{newWorld().claim("want", requests(asks("a", 1, "selectors: [{}]"))), devicefit.ReasonError, "claim shop/want, request a: a selector has no CEL expression"},
		{newWorld().claim("want", requests(asks("a", 1))+", constraints: [{}]"),
			devicefit.ReasonError, "claim shop/want, constraint #0: empty constraint (unsupported constraint type?)"},
	} {
		x := c.world.explain(t)
		if x.Reason != c.reason || x.String() != c.text {
			t.Errorf("got  %q: %s\nwant %q: %s", x.Reason, x, c.reason, c.text)
		}
	}
}

func TestAnAlternativePastTheLimitIsPassedOver(t *testing.T) {
	list := "{name: a, firstAvailable: [{name: many, deviceClassName: gpu, count: 31}, {name: few, deviceClassName: gpu, count: 2}]}"
	x := newWorld().slice("n0", gpus(40, plain)).claim("want", requests(list, asks("b", 2))).explain(t)
	cf.Same(t, "text", x.String(), "request a/few of claim want would get g0 and g1; request b of claim want would get g2 and g3")
}
