package topologyspread_test

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/topologyspread"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 300) }

// nodes makes nodes whose zone is the part of their name before a hyphen. One
// without a hyphen has no zone.
func nodes(names ...string) []*v1.Node {
	var all []*v1.Node
	for _, name := range names {
		labels := map[string]string{v1.LabelHostname: name}
		if zone, _, ok := strings.Cut(name, "-"); ok {
			labels[v1.LabelTopologyZone] = zone
		}
		all = append(all, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
	}
	return all
}

// webPods makes a pod with the label app=web on each of the nodes.
func webPods(nodes ...string) []*v1.Pod {
	var all []*v1.Pod
	for i, node := range nodes {
		pod := webPod()
		pod.Name, pod.Spec.NodeName = fmt.Sprint("web-", i), node
		all = append(all, pod)
	}
	return all
}

func webPod(constraints ...v1.TopologySpreadConstraint) *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-new", Labels: map[string]string{"app": "web"}},
		Spec:       v1.PodSpec{TopologySpreadConstraints: constraints},
	}
}

func webService() []*v1.Service {
	return []*v1.Service{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}, Spec: v1.ServiceSpec{Selector: map[string]string{"app": "web"}}}}
}

// spreadWeb is a constraint on app=web with maxSkew 1.
func spreadWeb(key string, when v1.UnsatisfiableConstraintAction) v1.TopologySpreadConstraint {
	return v1.TopologySpreadConstraint{
		TopologyKey: key, MaxSkew: 1, WhenUnsatisfiable: when,
		LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
	}
}

func hardZone() v1.TopologySpreadConstraint { return spreadWeb(v1.LabelTopologyZone, v1.DoNotSchedule) }

func evaluate(t fixture.Fataler, objects topologyspread.Objects, pod *v1.Pod) *topologyspread.Evaluation {
	t.Helper()
	eval, err := topologyspread.NewSnapshot(objects).Evaluate(pod, topologyspread.Options{})
	must(t, err)
	return eval
}

func must(t fixture.Fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t fixture.Fataler, what string, got, want T) {
	t.Helper()
	must(t, law.Same(what, want, got))
}
