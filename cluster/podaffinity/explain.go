package podaffinity

// An Explanation is the verdict and score of one node, with the terms and pods
// behind both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	// Score is relative to the explained nodes that fit, and 0 for the others.
	Score int64 `json:"score"`
	// Sum is the total weight around the node, which kube-scheduler calls the raw score.
	Sum int64 `json:"sum"`
	// First is set if no placed pod meets the pod's required affinity but the pod
	// itself does. Any node with the topology keys then meets it.
	First bool `json:"first,omitempty"`
	// Matches are the terms that refuse the node. For a node that fits, they are the
	// required affinity that it meets and the terms that add to its Sum.
	Matches []Match `json:"matches,omitempty"`
}

// A Match is what one term finds around one node.
type Match struct {
	Term
	// MissingLabel is set if the node lacks the topology key, and UnusedKey if every
	// node lacks it.
	MissingLabel bool `json:"missingLabel,omitempty"`
	UnusedKey    bool `json:"unusedKey,omitempty"`
	// Domain is the node's value of the topology key.
	Domain string `json:"domain"`
	// Pods counts the domain's pods that the term selects, or for an Existing term those
	// that have it. Pod is the namespace and name of the first.
	Pods int    `json:"pods"`
	Pod  string `json:"pod,omitempty"`
	// Elsewhere counts such pods in the key's other domains.
	Elsewhere int `json:"elsewhere"`

	// These two say where to look when the pod's required affinity finds no pod.
	// OtherDomain is the first of the key's domains that has one. If none has,
	// OtherPod is a pod with the right labels in a namespace that is not covered.
	OtherDomain string `json:"otherDomain,omitempty"`
	OtherPod    string `json:"otherPod,omitempty"`
}

// A Term is an affinity term as it was applied.
type Term struct {
	// Existing is set for a placed pod's term that selects the pod being evaluated.
	Existing bool `json:"existing,omitempty"`
	// Anti is set for anti-affinity, and Required unless the term is only preferred.
	Anti     bool `json:"anti,omitempty"`
	Required bool `json:"required,omitempty"`
	// Weight is what each of the pods adds to the sum.
	Weight      int64  `json:"weight,omitempty"`
	TopologyKey string `json:"topologyKey"`
	// Selector is in the syntax of kubectl's -l flag.
	Selector string `json:"selector"`
	// Joined is the number of terms of the pod's required affinity, if it has several.
	// One pod has to meet them all, so the selector and namespaces are their joint ones.
	Joined int `json:"joined,omitempty"`
	// The term looks in Namespaces, and in those that NamespaceSelector matches
	// unless that is nil.
	Namespaces        []string `json:"namespaces,omitempty"`
	NamespaceSelector *string  `json:"namespaceSelector,omitempty"`
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations, findings := make([]Explanation, len(nodes)), e.findings()
	var fitting []string
	for i, node := range nodes {
		reason, row := e.Filter(node), e.nodes.Row(node)
		x := Explanation{Node: node, Fits: reason.Fits(), Reason: reason, Sum: e.sum(row), First: len(e.required) > 0 && e.isFirst()}
		for _, f := range findings {
			if match := f.around(row); e.explains(reason, row, f, match) {
				x.Matches = append(x.Matches, match)
			}
		}
		explanations[i] = x
		if x.Fits {
			fitting = append(fitting, node)
		}
	}
	scores := e.Score(fitting)
	for i := range explanations {
		if explanations[i].Fits {
			explanations[i].Score, scores = scores[0], scores[1:]
		}
	}
	return explanations
}

// explains reports whether a match belongs in the explanation of this verdict.
func (e *Evaluation) explains(reason Reason, row int32, f *finding, match Match) bool {
	switch reason {
	case ReasonFits:
		attractsOrScores := f.effect == requiredAffinity || f.effect == scoring
		return match.Pods > 0 && attractsOrScores
	case ReasonAffinity:
		return f.effect == requiredAffinity && f.TopologyKey == e.unmetAffinity(row).key
	case ReasonAntiAffinity:
		return match.Pods > 0 && f.effect == requiredAntiAffinity
	case ReasonExistingAntiAffinity:
		return match.Pods > 0 && f.effect == existingAntiAffinity
	default:
		return false
	}
}
