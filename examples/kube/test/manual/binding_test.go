package manual_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// Many workers follow the manual's recipe, with more pods than there is room for. While
// each binding is in flight its pod is updated, and one binding in four fails.
func TestTheRecipeNeitherOvercommitsNorLeaksRoom(t *testing.T) {
	const nodes, slots, pods, workers = 20, 10, 240, 16
	defer func(size int32) { watch.DefaultChanSize = size }(watch.DefaultChanSize)
	watch.DefaultChanSize = 100_000 // The fake client panics if an informer falls behind by more.

	var objects []runtime.Object
	for i := range nodes {
		node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}
		node.Status.Allocatable = v1.ResourceList{v1.ResourcePods: *resource.NewQuantity(slots, resource.DecimalSI)}
		objects = append(objects, node)
	}
	queue := make(chan *v1.Pod, pods)
	for i := range pods {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: fmt.Sprint("p", i)}}
		objects = append(objects, pod)
		queue <- pod
	}
	close(queue)
	ctx, client := t.Context(), fake.NewSimpleClientset(objects...)
	m, factory := &mirror{snap: new(cluster.Snapshot)}, informers.NewSharedInformerFactory(client, 0)
	nodeInformer, podInformer := factory.Core().V1().Nodes().Informer(), factory.Core().V1().Pods().Informer()
	factory.Start(ctx.Done())
	if err := errors.Join(
		follow(ctx, m, nodeInformer, func(o []*v1.Node) cluster.Objects { return cluster.Objects{Nodes: o} }),
		follow(ctx, m, podInformer, func(o []*v1.Pod) cluster.Objects { return cluster.Objects{Pods: o} }),
	); err != nil {
		t.Fatal(err)
	}

	errBindFails := errors.New("the binding fails")
	var updates atomic.Int64
	// update changes a pod, and waits until the mirror has heard of it.
	update := func(pod *v1.Pod, node string) error {
		pod, mark := pod.DeepCopy(), fmt.Sprint(updates.Add(1))
		pod.Labels, pod.Spec.NodeName = map[string]string{"update": mark}, node
		return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			if m.current().Pod(pod.Namespace, pod.Name).Labels["update"] == mark {
				return true, nil
			}
			// The fake client drops an event that comes before the informer's watch has begun, so say it again.
			_, err := client.CoreV1().Pods(pod.Namespace).Update(ctx, pod, metav1.UpdateOptions{})
			return false, err
		})
	}
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(worker)))
			for pod := range queue {
				bind := func(node string) error {
					if err := update(pod, ""); err != nil || random.IntN(4) == 0 {
						return errors.Join(err, errBindFails)
					}
					return update(pod, node)
				}
				for errors.Is(m.schedule(ctx, pod, bind), errBindFails) && ctx.Err() == nil {
					time.Sleep(time.Millisecond)
				}
			}
		})
	}
	wg.Wait()

	// Only a pod that failed to bind can have left a slot free, and it has tried again since.
	list, err := client.CoreV1().Pods("shop").List(ctx, metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	onNode := map[string]int{}
	for _, pod := range list.Items {
		onNode[pod.Spec.NodeName]++
	}
	for i := range nodes {
		if got := onNode[fmt.Sprint("n", i)]; got != slots {
			t.Errorf("the node n%d has %d pods, and room for %d", i, got, slots)
		}
	}
}
