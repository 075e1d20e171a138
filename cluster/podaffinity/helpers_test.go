package podaffinity_test

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

type pods = []*v1.Pod

// pod makes a pod whose app is its name up to a hyphen. affinity is the inside of
// its spec.affinity.
func pod(name, node, affinity string, texts ...string) *v1.Pod {
	app, _, _ := strings.Cut(name, "-")
	return cf.Fill(cf.Pod(name, node, "affinity: {"+affinity+"}", "metadata: {labels: {app: "+app+"}}"), texts...)
}

// term selects an app by zone. extra are more fields.
func term(app string, extra ...string) string {
	return termBy("zone", app, extra...)
}

func termBy(key, app string, extra ...string) string {
	return "{topologyKey: " + key + ", labelSelector: {matchLabels: {app: " + app + "}}, " + strings.Join(extra, ", ") + "}"
}

func near(terms ...string) string {
	return "podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [" + strings.Join(terms, ", ") + "]}"
}

func away(terms ...string) string {
	return strings.Replace(near(terms...), "podAffinity", "podAntiAffinity", 1)
}

func ratherNear(weight, term string) string {
	return "podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: " + weight + ", podAffinityTerm: " + term + "}]}"
}

func ratherAway(weight, term string) string {
	return strings.Replace(ratherNear(weight, term), "podAffinity", "podAntiAffinity", 1)
}

const inData = "metadata: {namespace: data}"

// A question is put to the nodes a0 and a1 in zone a, b0 in zone b, and x0 in none.
type question struct {
	pod        *v1.Pod
	pods       pods
	namespaces []*v1.Namespace
	options    string
}

func everyNode() []string { return []string{"a0", "a1", "b0", "x0"} }

func (q question) ask() (*podaffinity.Evaluation, error) {
	nodes := []*v1.Node{cf.Node("a0", "zone: a"), cf.Node("a1", "zone: a"), cf.Node("b0", "zone: b"), cf.Node("x0", "")}
	snap := podaffinity.NewSnapshot(podaffinity.Objects{Nodes: nodes, Pods: q.pods, Namespaces: q.namespaces})
	return snap.Evaluate(q.pod, *cf.Fill(new(podaffinity.Options), q.options))
}

func (q question) evaluate(t *testing.T) *podaffinity.Evaluation {
	t.Helper()
	eval, err := q.ask()
	cf.Must(t, err)
	return eval
}

// web asks about the pod web-new, beside these others.
func web(affinity string, others ...*v1.Pod) question {
	return question{pod: pod("web-new", "", affinity), pods: others}
}

func (q question) with(options string) question {
	q.options = options
	return q
}

// withTeams gives the namespace shop the label team=red, and data team=blue.
func (q question) withTeams() question {
	q.namespaces = []*v1.Namespace{
		cf.Named[v1.Namespace]("shop", "metadata: {labels: {team: red}}"), cf.Named[v1.Namespace]("data", "metadata: {labels: {team: blue}}"),
	}
	return q
}
