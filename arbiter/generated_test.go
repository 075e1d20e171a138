package arbiter_test

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
)

// scriptReads are expressions that each learn something of the inputs, in all the ways
// that a script can.
var scriptReads = []string{
	"node.cpuReq", "node.memReq", "node.raw.metadata.name", "node.raw.metadata.labels.zone", "node.raw.metadata.labels?.disk",
	"Object.keys(node.raw.metadata.labels ?? {})", "'taints' in node.raw.spec", "node.raw.spec.taints?.length",
	"node.raw.status.allocatable", "node.raw.status.images?.map(image => image.names)", "node.raw", "Object.keys(node)",
	"node.obi", "node.obi === null", "Object.keys(node.obi ?? {})", "Object.keys(node.metric)",
	"node.metric.cpu?.avg", "node.metric.mem?.avg", "node.metric.cpu?.endTime", "node.metric.memory?.records?.map(r => r.value)",
	"pod.raw.metadata.name", "pod.raw.metadata.namespace", "pod.raw.metadata.labels?.app", "pod.metric.cpu.avg", "pod.raw.spec",
	"pod.raw.spec.containers.map(c => c.resources.requests?.cpu)", "Object.keys(pod.raw.metadata.labels ?? {}).length",
	"pod.raw.metadata.labels?.[node.raw.metadata.labels?.disk ? 'app' : 'zone']",
	"node.raw.metadata.labels?.[pod.raw.metadata.labels?.app ? 'disk' : 'zone']",
	"Date.now()", "Date()", "Math.random()",
	"(delete node.raw.metadata.labels?.zone, node.raw.metadata.labels)", "node.cpuReq += 1", "pod.raw.spec.containers.pop()",
	"Object.getOwnPropertyDescriptor(node, 'memReq')",
}

// drawScript makes a script whose later reads, log and fate depend on its earlier reads.
func drawScript(t *rapid.T) string {
	const mix = `let hash = 0;
		function mix(value) {
			const text = String(JSON.stringify(value));
			for (let i = 0; i < text.length; i++) hash = (31 * hash + text.charCodeAt(i)) % 1000003;
			return hash;
		}`
	// Rapid favours the start of a list, and a shuffle gives each read its turn there.
	reads := rapid.Permutation(scriptReads).Draw(t, "reads")
	var body strings.Builder
	for i := range rapid.IntRange(1, 3).Draw(t, "statements") {
		statement := draw.Pick(t, "statement",
			"mix(%[1]s);",
			"console.log('%%j', %[1]s);",
			"if (mix(%[1]s) %% 2) mix(%[2]s);",
			"mix(%[1]s) %% 2 ? mix(%[2]s) : mix(%[3]s);",
			"if (mix(%[1]s) %% 3 === 0) throw new Error(mix(%[2]s));",
			"if (mix(%[1]s) %% 3 === 0) return hash;",
		)
		fmt.Fprintf(&body, statement+"\n", reads[3*i], reads[3*i+1], reads[3*i+2])
	}
	return mix + "\nfunction score() {\n" + body.String() + "return hash % 101 }"
}
