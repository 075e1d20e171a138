package adapter_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/adapter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
)

// podCounts is the plainest snapshot: how many pods each node has.
type podCounts map[string]int

func (c podCounts) With([]*v1.Node) podCounts { return c }

func (c podCounts) Without(nodes []*v1.Node) podCounts {
	delete(c, nodes[0].Name)
	return c
}

// scheduler is a handle that lists nodes.
type scheduler struct {
	fwk.Handle
	fwk.SharedLister
	fwk.NodeInfoLister
	nodes []fwk.NodeInfo
}

func (s *scheduler) SnapshotSharedLister() fwk.SharedLister { return s }
func (s *scheduler) NodeInfos() fwk.NodeInfoLister          { return s }
func (s *scheduler) List() ([]fwk.NodeInfo, error)          { return s.nodes, nil }

type podGroupCycle struct{ fwk.CycleState }

func (podGroupCycle) IsPodGroupSchedulingCycle() bool { return true }

func newNode(name string) *framework.NodeInfo {
	node := framework.NewNodeInfo()
	node.SetNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
	return node
}

// newView returns a function that syncs, and tells which nodes were passed on.
func newView(t *testing.T, s *scheduler) func(fwk.CycleState) (podCounts, []string) {
	var passed []string
	view := &adapter.View[podCounts, []*v1.Node]{
		Handle: s, Mirror: mirror.New(podCounts{}), Nodes: func(nodes []*v1.Node) []*v1.Node { return nodes },
		WithNode: func(c podCounts, node *v1.Node, pods []*v1.Pod) podCounts {
			c[node.Name], passed = len(pods), append(passed, node.Name)
			return c
		},
	}
	return func(state fwk.CycleState) (podCounts, []string) {
		passed = nil
		counts, err := view.Snapshot(t.Context(), state)
		if err != nil {
			t.Fatal(err)
		}
		return counts, slices.Sorted(slices.Values(passed))
	}
}

func TestAViewPassesOnExactlyWhatChanged(t *testing.T) {
	s, random := new(scheduler), rand.New(rand.NewPCG(1, 1))
	sync := newView(t, s)
	want := podCounts{}
	for step := range 2000 {
		touched := map[string]bool{}
		if i := random.IntN(12); i < len(s.nodes) {
			name := s.nodes[i].Node().Name
			touched[name] = true
			if random.IntN(3) == 0 {
				s.nodes = slices.Delete(s.nodes, i, i+1)
				delete(want, name)
			} else {
				s.nodes[i].(*framework.NodeInfo).AddPod(&v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(step))}})
				want[name]++
			}
		}
		if name := fmt.Sprint("n", step); random.IntN(4) == 0 {
			s.nodes, want[name], touched[name] = append(s.nodes, newNode(name)), 0, true
		}
		if random.IntN(4) == 0 {
			random.Shuffle(len(s.nodes), func(i, j int) { s.nodes[i], s.nodes[j] = s.nodes[j], s.nodes[i] })
		}
		got, passed := sync(framework.NewCycleState())
		if !maps.Equal(got, want) || !slices.Equal(passed, slices.Sorted(maps.Keys(touched))) {
			t.Fatalf("step %d: got %v after passing on %v, want %v after %v", step, got, passed, want, touched)
		}
	}
}

func TestAViewDoesNotTrustGenerationsAroundAPodGroup(t *testing.T) {
	node, pod := newNode("n"), &v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "member"}}
	generation, sync := node.Generation, newView(t, &scheduler{nodes: []fwk.NodeInfo{node}})
	sync(framework.NewCycleState())

	node.AddPod(pod)
	node.Generation = generation
	if got, _ := sync(podGroupCycle{}); got["n"] != 1 {
		t.Errorf("during the group's cycle the node has %d pods, want 1", got["n"])
	}
	node.Pods = nil
	if got, _ := sync(framework.NewCycleState()); got["n"] != 0 {
		t.Errorf("after the group's cycle the node has %d pods, want 0", got["n"])
	}
}
