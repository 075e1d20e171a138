package nodefit_test

import (
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/internal/newer"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestDeclaredFeatures(t *testing.T) {
	declaring := func(features string) string {
		return "metadata: {annotations: {schedpolicy/declared-features: '" + features + "'}}"
	}
	const pod = "hostNetwork: true, hostUsers: false, initContainers: [{name: i, restartPolicyRules: [{action: RestartAllContainers}]}]"
	eval := question{pod: pod, nodes: nodes{
		cf.Node("a", "", declaring("RestartAllContainersOnContainerExits,UserNamespacesHostNetworkSupport")),
		cf.Node("b", "", declaring("UserNamespacesHostNetworkSupport")),
		cf.Node("c", ""),
	}}.evaluate(t)
	cf.Same(t, "feasible nodes and open points", append(eval.Feasible(), eval.NotChecked()...), []string{"a"})
	x := eval.Explain([]string{"b"})[0]
	cf.Same(t, "verdict", x.Reason, nodefit.ReasonFeatures)
	cf.Same(t, "text", x.String(), "the node does not declare RestartAllContainersOnContainerExits")

	// With no annotation on any node, an old k8s.io/api may have dropped what they declare.
	eval, want := question{pod: pod, nodes: nodes{cf.Node("c", "")}}.evaluate(t), []string{"c", "the features that the pod needs a node to declare"}
	if newer.NodeDeclaredFeatures.Linked() {
		want = nil
	}
	cf.Same(t, "feasible nodes and open points", append(eval.Feasible(), eval.NotChecked()...), want)
}
