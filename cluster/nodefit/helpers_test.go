package nodefit_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/internal/object"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

type (
	nodes = []*v1.Node
	pods  = []*v1.Pod
)

// These write parts of a pod's spec.

func requests(list string) string  { return "containers: [" + container(list) + "]" }
func container(list string) string { return "{name: c, resources: {requests: {" + list + "}}}" }
func sidecar(list string) string {
	return "{restartPolicy: Always, resources: {requests: {" + list + "}}}"
}
func hostPort(port string) string     { return "containers: [{ports: [{" + port + "}]}]" }
func affinity(affinity string) string { return "affinity: {nodeAffinity: " + affinity + "}" }
func required(terms string) string {
	return "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}"
}
func preferred(terms string) string {
	return "{preferredDuringSchedulingIgnoredDuringExecution: [" + terms + "]}"
}
func nameIn(name string) string { return "{key: metadata.name, operator: In, values: [" + name + "]}" }

// A question is a pod's spec and the options, put to a cluster.
type question struct {
	nodes        nodes
	pods         pods
	pod, options string
}

// evaluate asks about one plain node, a, unless the question has nodes.
func (q question) evaluate(t *testing.T) *nodefit.Evaluation {
	t.Helper()
	eval, err := q.ask()
	cf.Must(t, err)
	return eval
}

func (q question) objects() nodefit.Objects {
	if q.nodes == nil {
		q.nodes = nodes{cf.Node("a", "")}
	}
	return nodefit.Objects{Nodes: q.nodes, Pods: q.pods}
}

func (q question) ask() (*nodefit.Evaluation, error) {
	return nodefit.NewSnapshot(q.objects()).Evaluate(cf.Pod("new", "", q.pod), *cf.Fill(new(nodefit.Options), q.options))
}

// explain explains every node, by name.
func (q question) explain(t *testing.T) []nodefit.Explanation {
	t.Helper()
	return q.evaluate(t).Explain(object.SortedNames(q.objects().Nodes))
}
