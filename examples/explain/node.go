package main

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/taints"
)

// A nodeCheck is the policy "node" for one pod: kube-scheduler's filters for
// cordons, taints, node affinity and resource requests, in its order and words.
type nodeCheck struct {
	cluster  *cluster
	used     map[string]amounts // by node
	pod      *v1.Pod
	placed   *v1.Pod // the pod's copy in the cluster, which is not counted
	requests amounts
	affinity nodeaffinity.RequiredNodeAffinity
}

type nodeExplanation struct {
	Cordoned        bool       `json:"cordoned,omitempty"`
	Taint           string     `json:"untoleratedTaint,omitempty"`
	OutsideAffinity bool       `json:"outsideAffinity,omitempty"`
	Shortages       []shortage `json:"shortages,omitempty"`
}

func prepareNode(c *cluster, _ *options) (evaluator, error) {
	used := map[string]amounts{}
	for node, pods := range c.podsOn {
		used[node] = amounts{}
		for _, pod := range pods {
			used[node].add(requestsOf(pod), +1)
		}
	}
	var notChecked []string
	for _, node := range c.nodes {
		if allocatableOf(node) == nil {
			notChecked = []string{"resource requests on nodes without a status"}
		}
	}
	return func(pod *v1.Pod) (evaluation, error) {
		n := &nodeCheck{
			cluster: c, used: used, pod: pod, placed: c.pods[object.Key(pod)],
			requests: requestsToPlace(pod), affinity: nodeaffinity.GetRequiredNodeAffinity(pod),
		}
		return evaluation{explain: n.explain, notChecked: notChecked, fitsWithout: func(node string, victims []*v1.Pod) bool {
			return c.nodes[node] != nil && n.check(c.nodes[node], victims).fits()
		}}, nil
	}, nil
}

func (n *nodeCheck) explain(nodes []string) []row {
	rows := make([]row, len(nodes))
	for i, name := range nodes {
		rows[i] = n.check(n.cluster.nodes[name], nil)
	}
	return rows
}

func (n *nodeCheck) check(node *v1.Node, gone []*v1.Pod) row {
	if !n.couldName(node.Name) {
		return newRow("node(s) didn't satisfy plugin(s) [NodeAffinity]", nil, nodeExplanation{OutsideAffinity: true})
	}
	cordon := []v1.Taint{{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}}
	if node.Spec.Unschedulable && taints.Blocking(cordon, n.pod.Spec.Tolerations) != nil {
		return newRow("node(s) were unschedulable", nil, nodeExplanation{Cordoned: true})
	}
	if taint := taints.Blocking(node.Spec.Taints, n.pod.Spec.Tolerations); taint != nil {
		return newRow("node(s) had untolerated taint(s)", nil, nodeExplanation{Taint: taint.ToString()})
	}
	// A malformed term matches no node, as in kube-scheduler.
	if matches, _ := n.affinity.Match(node); !matches {
		return newRow("node(s) didn't match Pod's node affinity/selector", nil, nodeExplanation{OutsideAffinity: true})
	}
	shortages := shortagesOn(node, n.usedWithout(node.Name, gone), n.requests)
	r := row{explanation: nodeExplanation{Shortages: shortages}}
	for _, s := range shortages {
		r.refusals = append(r.refusals, s.reason())
	}
	return r
}

// couldName is false if every term of the pod's affinity names other nodes, as
// a DaemonSet's does. kube-scheduler drops such nodes before any filter.
func (n *nodeCheck) couldName(node string) bool {
	a := n.pod.Spec.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return true
	}
	terms := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return len(terms) == 0 || slices.ContainsFunc(terms, func(term v1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchFields, func(r v1.NodeSelectorRequirement) bool {
			return r.Key == metav1.ObjectNameField && r.Operator == v1.NodeSelectorOpIn && !slices.Contains(r.Values, node)
		})
	})
}

func (n *nodeCheck) usedWithout(node string, gone []*v1.Pod) amounts {
	used := amounts{}
	used.add(n.used[node], +1)
	for _, pod := range n.cluster.podsOn[node] {
		if pod == n.placed || slices.Contains(gone, pod) {
			used.add(requestsOf(pod), -1)
		}
	}
	return used
}

func (x nodeExplanation) String() string {
	switch {
	case x.Cordoned:
		return "cordoned"
	case x.Taint != "":
		return fmt.Sprintf("the taint %s is not tolerated", x.Taint)
	case x.OutsideAffinity:
		return "outside the pod's node selector or affinity"
	case len(x.Shortages) == 0:
		return "fits"
	}
	var parts []string
	for _, s := range x.Shortages {
		parts = append(parts, s.String())
	}
	return strings.Join(parts, "; ")
}
