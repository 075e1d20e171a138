package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

const firstListTimeout = 30 * time.Second

// A Resource is one that the scheduler has no informer for.
type Resource struct {
	schema.GroupVersionResource
	// Namespace and Name, if set, narrow what is watched.
	Namespace, Name string
	// Optional makes it a log line, not an error, if it is not installed.
	Optional bool
}

// Object is a pointer to a struct that embeds metav1.ObjectMeta.
type Object[T any] interface {
	*T
	metav1.Object
}

// FollowResource runs an informer for the resource until ctx ends, and applies
// its events to the mirror.
func FollowResource[S Snapshot[S, Objects], Objects, T any, P Object[T]](
	ctx context.Context, m *Mirror[S, Objects], c Cluster, r Resource, wrap func([]*T) Objects,
) error {
	return runInformer[T, P](ctx, c, r, func(informer cache.SharedIndexInformer) error { return Follow(m, informer, wrap) })
}

// runInformer starts the resource's informer once it has its handlers. An informer
// would retry for ever on a resource that is not installed or not allowed, so one
// list comes first, to say so.
func runInformer[T any, P Object[T]](ctx context.Context, c Cluster, r Resource, addHandlers func(cache.SharedIndexInformer) error) error {
	client, err := dynamic.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	listCtx, cancel := context.WithTimeout(ctx, firstListTimeout)
	defer cancel()
	first := metav1.ListOptions{Limit: 1}
	r.narrow(&first)
	found, err := client.Resource(r.GroupVersionResource).Namespace(r.Namespace).List(listCtx, first)
	switch {
	case apierrors.IsNotFound(err) && r.Optional:
		klog.FromContext(ctx).Info("A custom resource is not installed, and will not be read until a restart", "resource", r.GroupResource(), "version", r.Version)
		return nil
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the custom resource %s (%s) is not installed", r.GroupResource(), r.Version)
	case err != nil:
		return fmt.Errorf("listing %s: %w", r.GroupResource(), err)
	case r.Name != "" && len(found.Items) == 0:
		klog.FromContext(ctx).Info("An object is missing, and defaults apply until it appears", "resource", r.GroupResource(), "object", klog.KRef(r.Namespace, r.Name))
	}

	informer := dynamicinformer.NewFilteredDynamicInformer(client, r.GroupVersionResource, r.Namespace, 0, nil, r.narrow).Informer()
	if err := informer.SetTransform(func(object any) (any, error) { return typed[T, P](ctx, object), nil }); err != nil {
		return err
	}
	if err := addHandlers(informer); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	return nil
}

func (r Resource) narrow(options *metav1.ListOptions) {
	if r.Name != "" {
		options.FieldSelector = metav1.ObjectNameField + "=" + r.Name
	}
}

// typed takes an object that does not decode as an empty one of the same name,
// so that it neither stalls the informer nor leaves an older version in force.
func typed[T any, P Object[T]](ctx context.Context, object any) any {
	raw, ok := object.(*unstructured.Unstructured)
	if !ok {
		return object
	}
	raw.SetManagedFields(nil)
	decoded := P(new(T))
	encoded, err := raw.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(encoded, decoded)
	}
	if err != nil {
		klog.FromContext(ctx).Error(err, "Taking a malformed object as empty", "kind", raw.GetKind(), "object", klog.KObj(raw))
		decoded = new(T)
		decoded.SetNamespace(raw.GetNamespace())
		decoded.SetName(raw.GetName())
		decoded.SetResourceVersion(raw.GetResourceVersion())
	}
	return decoded
}
