package extender

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/klog/v2"
)

// maxBodySize leaves about 50 KiB for each of 5,000 Node objects.
const maxBodySize = 256 << 20

var errTooLarge = fmt.Errorf("the body is over %d MiB: set nodeCacheCapable, which sends names in place of objects", maxBodySize>>20)

// NewMux returns the extender's routes:
//
//	POST /filter      and /scheduler/predicates, as open-local has it
//	POST /prioritize  and /scheduler/priorities
//	POST /preempt
//	GET  /healthz, /readyz, /metrics
//
// A body that is malformed gets a 400, and one over 256 MiB a 413. Until the
// policies are ready, /readyz and the verbs answer 503.
//
// Decoding a body takes several times its size in memory. /metrics also has the usual
// metrics of Go and of the process.
func NewMux(policies *Policies) *http.ServeMux {
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: metricPrefix + "request_duration_seconds", Help: "Time to read, decide and answer a call, by verb and status code.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 16),
	}, []string{"verb", "code"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(durations, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(policies.metrics.collectors()...)

	mux := http.NewServeMux()
	route := func(verb string, handler http.Handler, aliases ...string) {
		timed := promhttp.InstrumentHandlerDuration(durations.MustCurryWith(prometheus.Labels{"verb": verb}), handler)
		for _, path := range append(aliases, "/"+verb) {
			mux.Handle("POST "+path, timed)
		}
	}
	route("filter", overJSON(NewFilter(policies).Handler), "/scheduler/predicates")
	route("prioritize", overJSON(NewPrioritize(policies).Handler), "/scheduler/priorities")
	route("preempt", overJSON(NewPreempt(policies).Handler))

	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := policies.Ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

func overJSON[Args, Result any](verb func(context.Context, Args) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var result Result
		args, err := decode[Args](w, r)
		if err == nil {
			result, err = verb(r.Context(), args)
		}
		if err != nil {
			// kube-scheduler reports the code, and discards the body.
			klog.FromContext(r.Context()).Error(err, "Refused a call", "path", r.URL.Path)
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		if err := reply(w, result); err != nil {
			klog.FromContext(r.Context()).Error(err, "Could not answer a call", "path", r.URL.Path)
		}
	}
}

// reply sends the length, and nothing after the value. kube-scheduler stops reading
// at the value's end, and a connection with a byte or a last chunk left unread is
// closed, which would cost the next call a TLS handshake.
func reply[Result any](w http.ResponseWriter, result Result) error {
	body, err := json.Marshal(result)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, err = w.Write(body)
	return err
}

// decode lets unknown fields pass, since a newer scheduler may send some.
func decode[Args any](w http.ResponseWriter, r *http.Request) (args Args, err error) {
	if r.ContentLength > maxBodySize {
		return args, errTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodySize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return args, errTooLarge
	}
	if err == nil {
		err = json.Unmarshal(body, &args)
	}
	if err != nil {
		return args, fmt.Errorf("%w: reading the body as JSON: %w", ErrInvalidArgs, err)
	}
	return args, nil
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, ErrInvalidArgs):
		return http.StatusBadRequest
	case errors.Is(err, errTooLarge):
		return http.StatusRequestEntityTooLarge
	default:
		// The caches are not synced, or are behind the scheduler's.
		return http.StatusServiceUnavailable
	}
}
