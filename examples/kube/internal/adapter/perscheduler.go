package adapter

import (
	"context"
	"sync"

	"k8s.io/client-go/informers"
	fwk "k8s.io/kube-scheduler/framework"
)

// PerScheduler holds one value for each scheduler in the process. The framework
// builds a plugin anew for every profile, and gives them no place to share anything.
// The zero value is ready to use.
type PerScheduler[T any] struct {
	mu     sync.Mutex
	values map[schedulerID]T
}

// A schedulerID is what the handles of one scheduler's profiles have in common.
type schedulerID struct {
	informers informers.SharedInformerFactory
	snapshot  fwk.SharedLister
}

// Get returns the value of the handle's scheduler, and builds it on first use. ctx
// is the one that the plugin's factory was given: the value is forgotten when it ends.
func (p *PerScheduler[T]) Get(ctx context.Context, h fwk.Handle, build func() (T, error)) (T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	id := schedulerID{h.SharedInformerFactory(), h.SnapshotSharedLister()}
	if value, ok := p.values[id]; ok {
		return value, nil
	}
	value, err := build()
	if err != nil {
		return value, err
	}
	if p.values == nil {
		p.values = map[schedulerID]T{}
	}
	p.values[id] = value
	context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.values, id)
	})
	return value, nil
}
