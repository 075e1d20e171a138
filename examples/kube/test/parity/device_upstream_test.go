package parity

import (
	"encoding/json"
	"reflect"
	"time"
	"unsafe"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// A manualInformer is never run. It calls its handlers as it is filled, so the caches
// that kube-scheduler builds from events are up to date at once.
type manualInformer[T any] struct {
	toolscache.SharedIndexInformer
	handlers []toolscache.ResourceEventHandler
}

// newManualInformer must be called before the factory is first asked for the kind.
func newManualInformer[T any, P interface {
	*T
	runtime.Object
}](factory informers.SharedInformerFactory) *manualInformer[T] {
	indexers := toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}
	m := &manualInformer[T]{SharedIndexInformer: toolscache.NewSharedIndexInformer(&toolscache.ListWatch{}, P(new(T)), 0, indexers)}
	factory.InformerFor(P(new(T)), func(kubernetes.Interface, time.Duration) toolscache.SharedIndexInformer { return m })
	return m
}

func (m *manualInformer[T]) AddEventHandler(h toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return m.AddEventHandlerWithOptions(h, toolscache.HandlerOptions{})
}

func (m *manualInformer[T]) AddEventHandlerWithOptions(h toolscache.ResourceEventHandler, o toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	m.handlers = append(m.handlers, h)
	return m.SharedIndexInformer.AddEventHandlerWithOptions(h, o)
}

func (m *manualInformer[T]) add(t fataler, objects ...*T) {
	for _, o := range objects {
		if err := m.GetStore().Add(o); err != nil {
			t.Fatal(err)
		}
		for _, h := range m.handlers {
			h.OnAdd(o, false)
		}
	}
}

func (m *manualInformer[T]) remove(t fataler, objects ...any) {
	for _, o := range objects {
		if err := m.GetStore().Delete(o); err != nil {
			t.Fatal(err)
		}
		for _, h := range m.handlers {
			h.OnDelete(o)
		}
	}
}

func (m *manualInformer[T]) replace(t fataler, objects []*T) {
	m.remove(t, m.GetStore().List()...)
	m.add(t, objects...)
}

// deviceInformers feed the DynamicResources plugin.
type deviceInformers struct {
	classes *manualInformer[resourcev1.DeviceClass]
	slices  *manualInformer[resourcev1.ResourceSlice]
	claims  *manualInformer[resourcev1.ResourceClaim]
	rules   *manualInformer[resourcev1.DeviceTaintRule]
}

func newDeviceInformers(factory informers.SharedInformerFactory) deviceInformers {
	return deviceInformers{
		newManualInformer[resourcev1.DeviceClass](factory), newManualInformer[resourcev1.ResourceSlice](factory),
		newManualInformer[resourcev1.ResourceClaim](factory), newManualInformer[resourcev1.DeviceTaintRule](factory),
	}
}

func (d deviceInformers) replace(t fataler, o cluster.Objects) {
	var rules []*resourcev1.DeviceTaintRule
	text, err := json.Marshal(o.DeviceTaintRules)
	if err != nil || json.Unmarshal(text, &rules) != nil {
		t.Fatal("our taint rules are not Kubernetes': ", string(text), err)
	}
	d.slices.replace(t, nil)
	d.rules.replace(t, rules)
	d.slices.add(t, o.ResourceSlices...)
	d.classes.replace(t, o.DeviceClasses)
	d.claims.replace(t, o.ResourceClaims)
}

// allocationsOn returns what the plugin's Filter has set aside for a node. It keeps that to itself until Reserve.
func allocationsOn(state fwk.CycleState, node string) []resourcev1.AllocationResult {
	field := func(pointer reflect.Value, name string) reflect.Value {
		f := pointer.Elem().FieldByName(name)
		return reflect.NewAt(f.Type(), unsafe.Pointer(f.UnsafeAddr())).Elem()
	}
	data, err := state.Read(names.DynamicResources)
	if err != nil {
		return nil
	}
	entry := field(reflect.ValueOf(data), "nodeAllocations").MapIndex(reflect.ValueOf(node))
	if !entry.IsValid() {
		return nil
	}
	addressable := reflect.New(entry.Type())
	addressable.Elem().Set(entry)
	results, _ := reflect.TypeAssert[[]resourcev1.AllocationResult](field(addressable, "allocationResults"))
	return results
}
