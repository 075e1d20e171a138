package storageplugin

import (
	"fmt"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// A oneNode is a scheduler with one node, which has 30 GiB for inline volumes. The
// tracker does not run, as when cycles come between two of its rounds.
type oneNode struct {
	fwk.Handle
	fwk.SharedLister
	fwk.NodeInfoLister

	t      *testing.T
	node   *framework.NodeInfo
	pods   cache.Indexer
	plugin *plugin[*priorities.Snapshot, priorities.Objects]
}

func (s *oneNode) SnapshotSharedLister() fwk.SharedLister { return s }
func (s *oneNode) NodeInfos() fwk.NodeInfoLister          { return s }
func (s *oneNode) List() ([]fwk.NodeInfo, error)          { return []fwk.NodeInfo{s.node}, nil }

func newOneNode(t *testing.T) *oneNode {
	s := &oneNode{t: t, node: framework.NewNodeInfo(), pods: cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)}
	s.node.SetNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "only"}})
	report := &priorities.NodeLocalStorage{ObjectMeta: metav1.ObjectMeta{Name: "only"}}
	report.Status.FilteredStorageInfo.VolumeGroups = []string{"vg"}
	report.Status.NodeStorageInfo.VolumeGroups = []priorities.VolumeGroup{{Name: "vg", Allocatable: 30 << 30}}
	reported := priorities.NewSnapshot(priorities.Objects{NodeLocalStorages: []*priorities.NodeLocalStorage{report}})

	policy := Policy[*priorities.Snapshot, priorities.Objects]{
		View: &adapter.View[*priorities.Snapshot, priorities.Objects]{Handle: s, Mirror: mirror.New(reported), WithNode: (*priorities.Snapshot).WithNode},
		Evaluate: func(s *priorities.Snapshot, pod *v1.Pod) (Evaluation, error) {
			return s.Evaluate(pod, priorities.Options{})
		},
		Reservations: func(r []*Reservation) priorities.Objects { return priorities.Objects{Reservations: r} },
		Pods:         func(pods []*v1.Pod) priorities.Objects { return priorities.Objects{Pods: pods} },
	}
	s.plugin = &plugin[*priorities.Snapshot, priorities.Objects]{policy: policy, tracker: newTracker(policy, corelisters.NewPodLister(s.pods))}
	return s
}

func podWithInlineVolume(name string, gibibytes int) *v1.Pod {
	source := &v1.CSIVolumeSource{Driver: "local.csi.aliyun.com", VolumeAttributes: map[string]string{"vgName": "vg", "size": fmt.Sprint(gibibytes, "Gi")}}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)},
		Spec:       v1.PodSpec{Volumes: []v1.Volume{{Name: "scratch", VolumeSource: v1.VolumeSource{CSI: source}}}},
	}
}

func (s *oneNode) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *oneNode) beginCycle(pod *v1.Pod) fwk.CycleState {
	state := framework.NewCycleState()
	_, status := s.plugin.PreFilter(s.t.Context(), state, pod, nil)
	s.check(status.AsError())
	return state
}

func (s *oneNode) fits(state fwk.CycleState, pod *v1.Pod) bool {
	return s.plugin.Filter(s.t.Context(), state, pod, s.node).IsSuccess()
}

func (s *oneNode) place(pod *v1.Pod) {
	s.check(s.pods.Add(pod))
	s.check(s.plugin.Reserve(s.t.Context(), s.beginCycle(pod), pod, "only").AsError())
	pod.Spec.NodeName = "only"
	s.node.AddPod(pod)
}

func TestADeletedPodsSpaceIsFreeInTheNextCycle(t *testing.T) {
	for name, cycleBetween := range map[string]bool{"a cycle saw it on its node": true, "no cycle saw it": false} {
		t.Run(name, func(t *testing.T) {
			s, old, next := newOneNode(t), podWithInlineVolume("old", 20), podWithInlineVolume("next", 20)
			s.place(old)
			if cycleBetween && s.fits(s.beginCycle(next), next) {
				t.Fatal("40 GiB fit in 30")
			}
			s.check(s.pods.Delete(old))
			s.check(s.node.RemovePod(klog.Background(), old))
			if !s.fits(s.beginCycle(next), next) {
				t.Error("the deleted pod still holds its space")
			}
		})
	}
}

func TestAVictimThatWasJustPlacedFreesItsSpace(t *testing.T) {
	s, victim, urgent := newOneNode(t), podWithInlineVolume("victim", 20), podWithInlineVolume("urgent", 20)
	s.place(victim)
	state := s.beginCycle(urgent)
	if s.fits(state, urgent) {
		t.Fatal("40 GiB fit in 30")
	}
	s.check(s.plugin.PreFilterExtensions().RemovePod(t.Context(), state, urgent, s.node.GetPods()[0], s.node).AsError())
	if !s.fits(state, urgent) {
		t.Error("the victim's reservation took over its space")
	}
}
