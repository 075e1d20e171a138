package podaffinity_test

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// A tenant returns the app of the one pod in a namespace, and the namespaces in which
// that pod avoids its app. Each namespace has its own name as its label team.
type tenant func(namespace string) (app string, namespaces *metav1.LabelSelector)

// tenants are the ways in which a term can select one pod among many namespaces.
func tenants() map[string]tenant {
	selecting := func(key string, operator metav1.LabelSelectorOperator, value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: []string{value}}}}
	}
	return map[string]tenant{
		"own-namespace":  func(string) (string, *metav1.LabelSelector) { return "web", nil },
		"all-namespaces": func(ns string) (string, *metav1.LabelSelector) { return ns, &metav1.LabelSelector{} },
		"all-but-one": func(ns string) (string, *metav1.LabelSelector) {
			return ns, selecting("team", metav1.LabelSelectorOpNotIn, "not-"+ns)
		},
		"by-label": func(ns string) (string, *metav1.LabelSelector) {
			return "web", selecting("team", metav1.LabelSelectorOpIn, ns)
		},
		"by-name": func(ns string) (string, *metav1.LabelSelector) {
			return "web", selecting(v1.LabelMetadataName, metav1.LabelSelectorOpIn, ns)
		},
	}
}

func (t tenant) pod(namespace, name, node string) *v1.Pod {
	app, namespaces := t(namespace)
	labels := map[string]string{"app": app}
	term := v1.PodAffinityTerm{TopologyKey: v1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}, NamespaceSelector: namespaces}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec: v1.PodSpec{NodeName: node, Affinity: &v1.Affinity{
			PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term}},
		}},
	}
}

// BenchmarkNamespaces places a second replica in one namespace of many. Its cost must
// not follow their number, so compare the sizes of each shape.
func BenchmarkNamespaces(b *testing.B) {
	const nodes = 100
	for shape, tenant := range tenants() {
		for _, size := range []int{300, 30000} {
			b.Run(fmt.Sprintf("%s/%d", shape, size), func(b *testing.B) {
				var objects podaffinity.Objects
				for i := range nodes {
					objects.Nodes = append(objects.Nodes, cf.Node(fmt.Sprint("n", i), ""))
				}
				for i := range size {
					name := fmt.Sprint("s", i)
					objects.Namespaces = append(objects.Namespaces, &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": name}}})
					objects.Pods = append(objects.Pods, tenant.pod(name, "first", fmt.Sprint("n", i%nodes)))
				}
				snap, pod := podaffinity.NewSnapshot(objects), tenant.pod("s0", "second", "n1")
				b.ReportAllocs()
				for b.Loop() {
					eval, err := snap.Evaluate(pod, podaffinity.Options{})
					if err != nil || eval.Filter("n0").Fits() || !eval.Filter("n1").Fits() || eval.NotChecked() != nil {
						b.Fatal("the pod must avoid n0 alone; the error is ", err)
					}
					snap.With(podaffinity.Objects{Pods: []*v1.Pod{pod}})
				}
			})
		}
	}
}
