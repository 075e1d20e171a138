package arbiter_test

import (
	"os"
	"regexp"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/arbiter/arbitertest"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

// Every script on the author's page passes the kit's check, and does what the
// page says.
func TestScriptsInTheManual(t *testing.T) {
	page, err := os.ReadFile("../docs/arbiter.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := func(language string) (found []string) {
		for _, match := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
			found = append(found, match[1])
		}
		return found
	}
	var sources []string
	for _, block := range blocks("yaml") {
		for _, score := range fixture.Parse[arbiter.Objects](t, block).Scores {
			sources = append(sources, score.Spec.Logic)
		}
	}
	sources = append(sources, blocks("js")...)

	nodes, pod := []string{"calm", "busy", "silent"}, subject()
	objects := arbiter.Objects{
		Nodes: newNodes(nodes...),
		Pods:  []*v1.Pod{newPod("shop/big", "busy", resources("3", "2500M"))},
		Indicants: []*arbiter.ObservabilityIndicant{
			newIndicant("m/calm", "calm", metrics{"cpu": newSeries("m", time.Minute, "300", "500")}),
			newIndicant("m/busy", "busy", metrics{"cpu": newSeries("m", time.Minute, "1000", "3000")}),
		},
	}
	for _, node := range objects.Nodes {
		node.Status.Allocatable = node.Status.Capacity
	}
	pod.Labels, objects.Nodes[1].Labels = map[string]string{"disk": "ssd"}, map[string]string{"disk": "ssd"}

	var got [][]int64
	for _, source := range sources {
		if err := arbitertest.CheckScript(source); err != nil {
			t.Error(err)
		}
		scores, _ := evaluate(t, arbiter.NewSnapshot(objects), pod, arbiter.Options{Scripts: compile(t, source)}).Score(t.Context(), nodes)
		got = append(got, scores)
	}
	same(t, got, [][]int64{{0, 100, 0}, {88, 48, 38}, {100, 50, 100}})
}
