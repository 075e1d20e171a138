package storageplugin

import (
	"fmt"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/priorities"
)

const openLocal = "local.csi.aliyun.com"

// A oneNode is a scheduler with one node, which has 30 GiB, and a pending claim for 5.
// The tracker does not run, as when cycles come between two of its rounds.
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
	class := &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: "lvm"}, Provisioner: openLocal, Parameters: map[string]string{"volumeType": "LVM", "vgName": "vg"},
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
	claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data", UID: "data"}}
	claim.Spec.StorageClassName, claim.Spec.Resources.Requests = &class.Name, v1.ResourceList{v1.ResourceStorage: resource.MustParse("5Gi")}
	reported := priorities.NewSnapshot(priorities.Objects{
		NodeLocalStorages: []*priorities.NodeLocalStorage{report}, StorageClasses: []*storagev1.StorageClass{class},
		PersistentVolumeClaims: []*v1.PersistentVolumeClaim{claim},
	})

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
	source := &v1.CSIVolumeSource{Driver: openLocal, VolumeAttributes: map[string]string{"vgName": "vg", "size": fmt.Sprint(gibibytes, "Gi")}}
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)},
		Spec:       v1.PodSpec{Volumes: []v1.Volume{{Name: "scratch", VolumeSource: v1.VolumeSource{CSI: source}}}},
	}
}

func withTheClaim(pod *v1.Pod) *v1.Pod {
	source := &v1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
	pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{Name: "data", VolumeSource: v1.VolumeSource{PersistentVolumeClaim: source}})
	return pod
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

func (s *oneNode) place(pod *v1.Pod) {
	s.check(s.pods.Add(pod))
	s.check(s.plugin.Reserve(s.t.Context(), s.beginCycle(pod), pod, "only").AsError())
	pod.Spec.NodeName = "only"
	s.node.AddPod(pod)
}

func (s *oneNode) remove(pod *v1.Pod) {
	s.check(s.pods.Delete(pod))
	s.check(s.node.RemovePod(klog.Background(), pod))
}

// wantRoom tries inline volumes of every size, as a preemption would if there are victims.
func (s *oneNode) wantRoom(gibibytes int, victims ...fwk.PodInfo) {
	s.t.Helper()
	for size := 1; size <= 30; size++ {
		pod := podWithInlineVolume("next", size)
		state := s.beginCycle(pod)
		for _, victim := range victims {
			s.check(s.plugin.PreFilterExtensions().RemovePod(s.t.Context(), state, pod, victim, s.node).AsError())
		}
		if fits := s.plugin.Filter(s.t.Context(), state, pod, s.node).IsSuccess(); fits != (size <= gibibytes) {
			s.t.Fatalf("%d GiB fit: %t, want room for %d", size, fits, gibibytes)
		}
	}
}

func TestADeletedPodsInlineVolumeIsFreeInTheNextCycle(t *testing.T) {
	for name, cycleBetween := range map[string]bool{"a cycle saw it on its node": true, "no cycle saw it": false} {
		t.Run(name, func(t *testing.T) {
			s, pod := newOneNode(t), podWithInlineVolume("old", 20)
			s.place(pod)
			if cycleBetween {
				s.wantRoom(10)
			}
			s.remove(pod)
			s.wantRoom(30)
		})
	}
}

func TestADeletedPodsClaimIsHeldUntilUnreserve(t *testing.T) {
	s, pod := newOneNode(t), withTheClaim(podWithInlineVolume("old", 20))
	s.place(pod)
	s.wantRoom(5)
	s.remove(pod)
	s.wantRoom(25)
	s.plugin.Unreserve(t.Context(), nil, pod, "only")
	s.wantRoom(30)
}

func TestAVictimThatWasJustPlacedFreesItsInlineVolumeOnly(t *testing.T) {
	for room, victim := range map[int]*v1.Pod{30: podWithInlineVolume("victim", 20), 25: withTheClaim(podWithInlineVolume("victim", 20))} {
		s := newOneNode(t)
		s.place(victim)
		s.wantRoom(room, s.node.GetPods()...)
	}
}

func (*oneNode) SharedInformerFactory() informers.SharedInformerFactory { return nil }

func TestASecondProfileOfOneSchedulerIsRefused(t *testing.T) {
	one, other := newOneNode(t), newOneNode(t)
	for _, err := range []error{
		claimScheduler(t.Context(), one, "disks"), claimScheduler(t.Context(), one, "more disks"), claimScheduler(t.Context(), other, "disks"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	second := one.plugin.policy
	second.Name = "disks"
	if _, err := New(t.Context(), second); err == nil || !strings.Contains(err.Error(), "disks is enabled in two profiles") {
		t.Errorf("got %v", err)
	}
}
