package extender

import (
	"context"
	"errors"
	"net/http"
	"path"
	"sync"

	"k8s.io/klog/v2"
)

// cacheHealth tells which caches have lost the API server. It has to look at their
// requests, because an informer retries a refused connection without telling anyone.
type cacheHealth struct {
	logger  klog.Logger
	metrics *metrics

	mu sync.Mutex
	// up has an entry for each resource from its first watch on.
	up map[string]bool
}

func newCacheHealth(logger klog.Logger, m *metrics) *cacheHealth {
	return &cacheHealth{logger: logger, metrics: m, up: map[string]bool{}}
}

// observe wraps the informers' transport.
func (h *cacheHealth) observe(next http.RoundTripper) http.RoundTripper { return observed{h, next} }

type observed struct {
	health *cacheHealth
	next   http.RoundTripper
}

func (o observed) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	resource, isWatch := path.Base(request.URL.Path), request.URL.Query().Has("watch")
	switch {
	case errors.Is(request.Context().Err(), context.Canceled):
		// The extender is shutting down.
	case err != nil:
		o.health.record(resource, isWatch, err)
	case response.StatusCode == http.StatusOK:
		o.health.record(resource, isWatch, nil)
	case !isRoutine(response.StatusCode):
		o.health.record(resource, isWatch, errors.New(response.Status))
	}
	return response, err
}

// isRoutine reports whether an informer gets over the status by itself: it lists
// again if its version is too old, or if the server cannot stream a list.
func isRoutine(status int) bool {
	return status == http.StatusGone || status == http.StatusUnprocessableEntity
}

// record logs only a change, since an informer retries every few seconds.
func (h *cacheHealth) record(resource string, isWatch bool, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasUp, known := h.up[resource]
	if !known && !isWatch {
		// The list that asks whether a custom resource is installed fills no cache.
		return
	}
	wasDown := known && !wasUp
	h.up[resource] = err == nil
	up, failures := h.metrics.cacheUp.WithLabelValues(resource), h.metrics.cacheErrors.WithLabelValues(resource)
	if err == nil {
		up.Set(1)
		if wasDown {
			h.logger.Info("A cache follows the API server again", "resource", resource)
		}
		return
	}
	up.Set(0)
	failures.Inc()
	if !wasDown {
		h.logger.Error(err, "A cache cannot follow the API server, so answers may be out of date", "resource", resource)
	}
}
