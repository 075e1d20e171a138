package parity

import (
	"sync"
	"testing"

	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedtopologyspread"
)

// BenchmarkSpreadPlugin sets IndexedTopologySpread beside the in-tree plugin:
// first one cycle of each alone, then one pod through the whole scheduler.
func BenchmarkSpreadPlugin(b *testing.B) {
	c := typicalSpreadCluster()
	objects := sync.OnceValue(c.objects)
	b.Run("typical/ours", func(b *testing.B) { benchmarkPluginCycle(b, c, objects(), indexedSpread) })
	b.Run("typical/baseline", func(b *testing.B) { benchmarkPluginCycle(b, c, objects(), inTreeSpread) })
	whole := func(b *testing.B, profile config.KubeSchedulerProfile) {
		benchmarkScheduler(b, cluster.Objects{Nodes: objects().Nodes, Pods: objects().Pods}, profile, c.incoming)
	}
	b.Run("whole-scheduler/ours", func(b *testing.B) { whole(b, defaultProfileWith(b, indexedtopologyspread.Name)) })
	b.Run("whole-scheduler/baseline", func(b *testing.B) { whole(b, defaultProfileWith(b)) })
}

// indexedSpread runs the plugin's informers on an empty cluster: the benchmark's
// pods have constraints of their own, so neither plugin reads a Service.
func indexedSpread(b *testing.B, handle fwk.Handle) spreadPlugin {
	plugin, err := indexedtopologyspread.New(b.Context(), nil, handle)
	if err != nil {
		b.Fatal(err)
	}
	handle.SharedInformerFactory().Start(b.Context().Done())
	return plugin.(spreadPlugin)
}
