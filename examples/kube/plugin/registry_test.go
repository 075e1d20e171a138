package plugin_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	fwk "k8s.io/kube-scheduler/framework"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	"k8s.io/kubernetes/pkg/scheduler/metrics"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin"
)

// A signed pod may reuse another's scores, so a plugin signs only the pods whose
// placement changes no other node's score.
func TestWhichPodsAreSigned(t *testing.T) {
	metrics.Register()
	emptyLists := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion":"v1","kind":"List","items":[]}`))
	}))
	t.Cleanup(emptyLists.Close)
	registry := frameworkruntime.Registry{}
	if err := plugin.Register(registry); err != nil {
		t.Fatal(err)
	}

	plain := &v1.Pod{}
	constrained := &v1.Pod{Spec: v1.PodSpec{TopologySpreadConstraints: []v1.TopologySpreadConstraint{{}}}}
	claiming := &v1.Pod{Spec: v1.PodSpec{Volumes: []v1.Volume{{VolumeSource: v1.VolumeSource{Ephemeral: &v1.EphemeralVolumeSource{}}}}}}
	for _, c := range []struct {
		name, args string
		want       [3]bool // plain, constrained, claiming
	}{
		{"IndexedTopologySpread", `{}`, [3]bool{}},
		{"IndexedTopologySpread", `{"defaultingType":"List"}`, [3]bool{true, false, true}},
		{"IndexedInterPodAffinity", `{}`, [3]bool{true, true, true}},
		{"DefaultPodTopologySpread", `{}`, [3]bool{false, true, false}},
		{"local-storage", `{}`, [3]bool{true, true, false}},
		{"open-local", `{}`, [3]bool{true, true, false}},
		{"open-local", `{"antiAffinityWeights":{"Device":5}}`, [3]bool{}},
		{"Arbiter", `{}`, [3]bool{}},
		{"PDBChecker", `{}`, [3]bool{true, true, true}},
	} {
		// Each case is a scheduler of its own, since one may have a storage plugin only once.
		handle, err := frameworkruntime.NewFramework(t.Context(), nil, nil,
			frameworkruntime.WithInformerFactory(informers.NewSharedInformerFactory(fake.NewClientset(), 0)),
			frameworkruntime.WithKubeConfig(&rest.Config{Host: emptyLists.URL}))
		if err != nil {
			t.Fatal(err)
		}
		p, err := registry[c.name](t.Context(), &runtime.Unknown{Raw: []byte(c.args)}, handle)
		if err != nil {
			t.Fatal(c.name, err)
		}
		var got [3]bool
		for i, pod := range []*v1.Pod{plain, constrained, claiming} {
			_, status := p.(fwk.SignPlugin).SignPod(t.Context(), pod)
			got[i] = status.IsSuccess()
		}
		if got != c.want || p.Name() != c.name {
			t.Errorf("%s %s, named %s, signs %v, want %v", c.name, c.args, p.Name(), got, c.want)
		}
	}
}
