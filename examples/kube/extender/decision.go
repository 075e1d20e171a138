package extender

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// Package cluster runs the policies, in their order and with their weights. This
// file puts a request in its terms.

type clusterMirror = mirror.Mirror[*cluster.Snapshot, cluster.Objects]

// newClusterMirror starts with an empty report, of no node, for each storage policy.
// A snapshot keeps a policy's index only while it has a report, and without one
// would build it anew for every call.
func newClusterMirror(options Options) *clusterMirror {
	var first cluster.Objects
	noNode := metav1.ObjectMeta{Name: "(no node)"}
	if _, chosen := options.Policies[LocalStorage]; chosen {
		first.NodeStorageResources = []*localstorage.NodeStorageResource{{ObjectMeta: noNode}}
	}
	if _, chosen := options.Policies[Priorities]; chosen {
		first.NodeLocalStorages = []*priorities.NodeLocalStorage{{ObjectMeta: noNode}}
	}
	return mirror.New(cluster.NewSnapshot(first))
}

func (p *Policies) snapshotFor(r request) *cluster.Snapshot {
	return p.cluster.Current().With(cluster.Objects{Nodes: r.nodes})
}

// pluginOf names each policy's score, as a profile's weights do.
var pluginOf = map[Policy]string{
	TopologySpread: "PodTopologySpread",
	SelectorSpread: "DefaultPodTopologySpread",
	LocalStorage:   "local-storage",
	Priorities:     "open-local",
	Arbiter:        string(Arbiter),
}

// toFilter returns the options of a decision whose scores are not wanted.
func (p *Policies) toFilter(policies []Policy, nodes []string) cluster.Options {
	options := cluster.Options{Nodes: nodes, Now: time.Now(), Policies: []string{}, Profile: cluster.Profile{
		Weights:        map[string]int64{},
		TopologySpread: p.options.TopologySpread, OpenLocal: p.options.Priorities, LocalStorage: p.options.LocalStorage,
	}}
	for _, name := range policies {
		options.Policies = append(options.Policies, string(name))
		options.Weights[pluginOf[name]] = 0
	}
	return options
}

// toScore returns the options of a decision on nodes that have been filtered.
func (p *Policies) toScore(policies []Policy, nodes []string) cluster.Options {
	options := p.toFilter(policies, nodes)
	options.Filters = []string{}
	for _, name := range policies {
		options.Weights[pluginOf[name]] = p.options.Policies[name]
	}
	return options
}
