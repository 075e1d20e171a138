package live

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// listsAtOnce is gentle enough for any API server.
const listsAtOnce = 8

// A listing is what the server said about one resource.
type listing struct {
	dump.Resource
	typed []metav1.Object
	// untyped has the objects that the reader takes as JSON, or else the Status of a refusal.
	untyped []runtime.Object
}

// Read lists the resources in parallel and in pages.
func (c *Cluster) Read(ctx context.Context, r *dump.Reader, resources []dump.Resource, progress func(objects int)) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	listings, err := served(ctx, client, resources)
	if err != nil {
		return fmt.Errorf("asking %s what it serves: %w", config.Host, err)
	}
	// Discovery's own client gives up after 32 seconds, and a list may take longer.
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	lister, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	total := 0
	count := func(objects int) {
		mu.Lock()
		defer mu.Unlock()
		total += objects
		progress(total)
	}
	group, listing := errgroup.WithContext(ctx)
	group.SetLimit(listsAtOnce)
	for _, l := range listings {
		group.Go(func() error { return l.list(listing, lister, count) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, l := range listings {
		if err := l.addTo(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// served leaves out the resources that the server lacks. It must be asked, since RBAC
// forbids those too. A resource that it has only in another version is read in that, as JSON.
func served(ctx context.Context, client *discovery.DiscoveryClient, resources []dump.Resource) (listings []*listing, err error) {
	_, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	// A broken extension, such as a metrics server, matters only if it has one of the resources.
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		err = nil
		for failed, cause := range partial.Groups {
			if slices.ContainsFunc(resources, func(r dump.Resource) bool { return r.Group == failed.Group }) {
				err = cause
			}
		}
	}
	versions := map[schema.GroupResource][]string{}
	for _, list := range lists {
		gv, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, resource := range list.APIResources {
			name := gv.WithResource(resource.Name).GroupResource()
			versions[name] = append(versions[name], gv.Version)
		}
	}
	for _, r := range resources {
		offered := versions[r.GroupResource()]
		if len(offered) == 0 {
			continue
		}
		if !slices.Contains(offered, r.Version) {
			r.Version, r.Typed = offered[0], false
		}
		listings = append(listings, &listing{Resource: r})
	}
	return listings, err
}

func (l *listing) list(ctx context.Context, client rest.Interface, count func(objects int)) error {
	all, _, err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := l.page(ctx, client, options)
		if err == nil {
			count(meta.LenList(page))
		}
		return page, err
	}).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		refusal := apierrors.NewForbidden(l.GroupResource(), "", err).ErrStatus
		refusal.APIVersion, refusal.Kind = "v1", "Status"
		l.untyped = []runtime.Object{&refusal}
		return nil
	}
	if err != nil {
		return fmt.Errorf("listing %s: %w", l.GroupResource(), err)
	}
	return meta.EachListItem(all, func(item runtime.Object) error {
		if object, ok := item.(metav1.Object); ok && l.Typed {
			l.typed = append(l.typed, object)
		} else {
			l.untyped = append(l.untyped, item)
		}
		return nil
	})
}

func (l *listing) page(ctx context.Context, client rest.Interface, options metav1.ListOptions) (runtime.Object, error) {
	prefix := "/apis"
	if l.Group == "" {
		prefix = "/api"
	}
	request := client.Get().AbsPath(prefix, l.Group, l.Version, l.Resource.Resource).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	if l.Typed {
		return request.SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON).Do(ctx).Get()
	}
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	text, _ := result.Raw()
	page := new(unstructured.UnstructuredList)
	return page, page.UnmarshalJSON(text)
}

func (l *listing) addTo(ctx context.Context, r *dump.Reader) error {
	source := "the cluster's " + l.GroupResource().String()
	if len(l.untyped) == 0 {
		return r.Add(source, l.typed...)
	}
	text, err := json.Marshal(l.untyped)
	if err != nil {
		return err
	}
	return r.Read(ctx, source, bytes.NewReader(text))
}
