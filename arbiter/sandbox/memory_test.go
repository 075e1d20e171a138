//go:build !race

// Reaching these limits takes the race detector very long. .ci/run also tests without it.

package sandbox

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

func TestTheLimitIsOnWhatScriptsHold(t *testing.T) {
	const holds16MiB, drops200MiB = "const held = new Uint8Array(2 ** 24).fill(1);", "for (let i = 0; i < 400; i++) new Uint8Array(2 ** 19).fill(1);"
	var objects arbiter.Objects
	var nodes []string
	// Together the nodes are twice the limit.
	annotations := map[string]string{"large": strings.Repeat("x", 256<<10)}
	for i := range 512 {
		node := newNode(fmt.Sprint("n", i))
		node.Annotations = annotations
		objects.Nodes, nodes = append(objects.Nodes, node), append(nodes, node.Name)
	}
	snap, options := arbiter.NewSnapshot(objects), arbiter.Options{Sandbox: open(t, Options{MemoryLimit: 64 << 20})}
	_, failures := evaluate(t, withScripts(snap, healthy), options).Score(t.Context(), nodes)
	wantCauses(t, failures)
	scores, failures := evaluate(t, withScripts(snap, holds16MiB+healthy, drops200MiB+healthy), options).Score(t.Context(), nodes[:2])
	wantCauses(t, failures)
	same(t, scores, []int64{90, 90})
}
