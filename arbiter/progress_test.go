package arbiter_test

import (
	"fmt"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
)

func bareNodes(count int) (snap *arbiter.Snapshot, names []string) {
	var nodes []*v1.Node
	for i := range count {
		names = append(names, fmt.Sprint("n", i))
		nodes = append(nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: names[i]}})
	}
	return arbiter.NewSnapshot(arbiter.Objects{Nodes: nodes}), names
}

func TestLogsAreBoundedOverACall(t *testing.T) {
	snap, nodes := bareNodes(400)
	for source, about := range map[string]int{
		"console.log('x'.repeat(65000));":                 17 << 20,
		"for (let i = 0; i < 4200; i++) console.log('');": 1 << 20,
	} {
		logged := 0
		options := arbiter.Options{
			Scripts: compile(t, source+returning("80")), RunTimeout: time.Hour, CallTimeout: time.Hour, Memo: new(arbiter.Memo),
			Log: func(_, _, line string) { logged += len(line) + 1 },
		}
		scores, _ := evaluate(t, snap, subject(), options).Score(t.Context(), nodes)
		same(t, scores[len(nodes)-1], 80)
		if logged < about/2 || logged > about+about/10 {
			t.Errorf("%s logs %d bytes, want about %d", source, logged, about)
		}
	}
}
