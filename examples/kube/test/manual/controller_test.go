package manual_test

import (
	"context"
	"errors"
	"fmt"
	"sync"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"

	"github.com/schedpolicy/schedpolicy/cluster"
)

type mirror struct {
	mu   sync.Mutex
	snap *cluster.Snapshot
}

func (m *mirror) current() *cluster.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snap
}

// follow keeps the mirror up to date with one kind, and returns once it has caught up.
func follow[T any](ctx context.Context, m *mirror, informer cache.SharedIndexInformer, wrap func([]T) cluster.Objects) error {
	apply := func(change func(*cluster.Snapshot, cluster.Objects) *cluster.Snapshot, object any) {
		if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.snap = change(m.snap, wrap([]T{object.(T)}))
	}
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { apply((*cluster.Snapshot).With, object) },
		UpdateFunc: func(_, object any) { apply((*cluster.Snapshot).With, object) },
		DeleteFunc: func(object any) { apply((*cluster.Snapshot).Without, object) },
	})
	if err == nil && !cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
		return ctx.Err()
	}
	return err
}

// schedule finds the pod a node, and holds its room there while bind asks the API server.
func (m *mirror) schedule(ctx context.Context, pod *v1.Pod, bind func(node string) error) error {
	node, err := m.assume(ctx, pod)
	if err != nil {
		return err
	}
	if err = bind(node); err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.snap = m.snap.Forget(pod)
	}
	return err
}

// assume decides and takes the room under one lock, so that no two pods get the same room.
func (m *mirror) assume(ctx context.Context, pod *v1.Pod) (node string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	decision, err := m.snap.Decide(ctx, pod, cluster.Options{})
	if err != nil {
		return "", err
	}
	node, ok := decision.Best()
	if !ok {
		return "", errors.New(decision.Summary())
	}
	assumed, err := m.snap.Assume(ctx, pod, node, cluster.Options{})
	if err == nil {
		m.snap = assumed
	}
	return node, err
}

func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
	client := fake.NewClientset(pod, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}})
	factory := informers.NewSharedInformerFactory(client, 0)

	m := &mirror{snap: new(cluster.Snapshot)}
	nodes, pods := factory.Core().V1().Nodes().Informer(), factory.Core().V1().Pods().Informer()
	factory.Start(ctx.Done())
	if err := errors.Join(
		follow(ctx, m, nodes, func(o []*v1.Node) cluster.Objects { return cluster.Objects{Nodes: o} }),
		follow(ctx, m, pods, func(o []*v1.Pod) cluster.Objects { return cluster.Objects{Pods: o} }),
	); err != nil {
		panic(err)
	}
	decision, err := m.current().Decide(ctx, pod, cluster.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(decision.Best())
	// Output: n1 true
}
