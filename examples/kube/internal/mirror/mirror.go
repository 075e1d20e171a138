// Package mirror keeps a policy's snapshot current from informers. It follows
// every kind but nodes and pods: a plugin takes those from the scheduler's own
// snapshot, which also shows the pods that are assumed but not yet bound.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// A Cluster is where a mirror gets its objects.
type Cluster struct {
	// Informers serve the built-in kinds. The caller starts them.
	Informers informers.SharedInformerFactory
	// Config reaches custom resources, whose informers a mirror runs itself.
	Config *rest.Config
}

// Snapshot is what every policy's snapshot is.
type Snapshot[S, Objects any] interface {
	With(Objects) S
	Without(Objects) S
}

// A Mirror holds the latest snapshot. It is safe for concurrent use, once every
// call of [Follow] has been made.
type Mirror[S Snapshot[S, Objects], Objects any] struct {
	writing sync.Mutex
	current atomic.Pointer[S]
	changed chan struct{}

	handlers []cache.ResourceEventHandlerRegistration
	synced   atomic.Bool
}

// New returns a mirror that starts from this snapshot.
func New[S Snapshot[S, Objects], Objects any](first S) *Mirror[S, Objects] {
	m := &Mirror[S, Objects]{changed: make(chan struct{}, 1)}
	m.current.Store(&first)
	return m
}

// Current returns the latest snapshot.
func (m *Mirror[S, Objects]) Current() S { return *m.current.Load() }

// Update replaces the snapshot by a changed one, and returns that.
func (m *Mirror[S, Objects]) Update(change func(S) S) S {
	m.writing.Lock()
	defer m.writing.Unlock()
	next := change(m.Current())
	m.current.Store(&next)
	select {
	case m.changed <- struct{}{}:
	default:
	}
	return next
}

// Changed has a value whenever there were updates since it was last read. It
// serves one reader.
func (m *Mirror[S, Objects]) Changed() <-chan struct{} { return m.changed }

// Synced reports whether the snapshot holds all that the informers first listed.
func (m *Mirror[S, Objects]) Synced() bool {
	if m.synced.Load() {
		return true
	}
	for _, handler := range m.handlers {
		if !handler.HasSynced() {
			return false
		}
	}
	m.synced.Store(true)
	return true
}

// WaitUntilSynced gives up after a few seconds. kube-scheduler waits only for
// its own handlers, so its first cycle can come before a mirror is complete.
func (m *Mirror[S, Objects]) WaitUntilSynced(ctx context.Context) error {
	if m.Synced() {
		return nil
	}
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 5*time.Second, false, func(context.Context) (bool, error) {
		return m.Synced(), nil
	})
	if err != nil {
		return errors.New("the plugin's caches have not synced yet; if this lasts, the scheduler's log names the resource")
	}
	return nil
}

// Follow applies an informer's events to the mirror. wrap puts objects of the
// informer's kind in their field.
func Follow[S Snapshot[S, Objects], Objects, T any](m *Mirror[S, Objects], informer cache.SharedIndexInformer, wrap func([]*T) Objects) error {
	return handle(m, informer,
		func(s S, object *T) S { return s.With(wrap([]*T{object})) },
		func(s S, object *T) S { return s.Without(wrap([]*T{object})) },
	)
}

func handle[S Snapshot[S, Objects], Objects, T any](m *Mirror[S, Objects], informer cache.SharedIndexInformer, changed, deleted func(S, *T) S) error {
	apply := func(object any, change func(S, *T) S) {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		if typed, ok := object.(*T); ok {
			m.Update(func(s S) S { return change(s, typed) })
		}
	}
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { apply(object, changed) },
		UpdateFunc: func(_, object any) { apply(object, changed) },
		DeleteFunc: func(object any) { apply(object, deleted) },
	})
	if err != nil {
		return fmt.Errorf("following %T: %w", *new(T), err)
	}
	m.handlers = append(m.handlers, handler)
	return nil
}
