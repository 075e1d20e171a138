package mirror

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

// latestConfig is the plainest snapshot: the configuration last given.
type latestConfig struct{ config *localstorage.Config }

func (latestConfig) With(config *localstorage.Config) latestConfig { return latestConfig{config} }
func (latestConfig) Without(*localstorage.Config) latestConfig     { return latestConfig{} }

// configMapServer has no ConfigMap at first, and then sends a watcher these events.
func configMapServer(t *testing.T, events <-chan string) *rest.Config {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case r.URL.Path != "/api/v1/namespaces/disks/configmaps" || query.Get("fieldSelector") != "metadata.name=disks-csi-config":
			w.WriteHeader(http.StatusForbidden)
		case query.Has("sendInitialEvents"):
			w.WriteHeader(http.StatusUnprocessableEntity)
		case !query.Has("watch"):
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "ConfigMapList", "metadata": {"resourceVersion": "1"}, "items": []}`)
		default:
			for {
				w.(http.Flusher).Flush()
				select {
				case event := <-events:
					fmt.Fprintln(w, event)
				case <-r.Context().Done():
					return
				}
			}
		}
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func TestCarinasConfigurationFollowsItsConfigMap(t *testing.T) {
	const spreadsOverRaw = `{"schedulerStrategy": "spreadout", "diskSelector": [{"name": "raw", "policy": "RAW"}]}`
	const parsed = `{"schedulerStrategy":"spreadout","diskSelector":[{"name":"raw","policy":"RAW"}]}`
	logger := ktesting.NewLogger(ktesting.NopTL{}, ktesting.NewConfig(ktesting.BufferLogs(true)))
	events, m := make(chan string, 1), New(latestConfig{})
	carina := Carina{Namespace: "disks", ConfigMap: "disks-csi-config"}
	if err := followCarinaConfig(klog.NewContext(t.Context(), logger), m, Cluster{Config: configMapServer(t, events)}, carina, unchanged); err != nil {
		t.Fatal(err)
	}
	for i, step := range []struct{ event, text, wantConfig, wantLog string }{
		{"", "", `{}`, `An object is missing, and defaults apply until it appears resource="configmaps" object="disks/disks-csi-config"`},
		{"ADDED", spreadsOverRaw, parsed, ""},
		{"MODIFIED", "{", parsed, "Keeping Carina's previous configuration"},
		{"DELETED", "{", `{}`, "Carina's configuration was deleted"},
	} {
		if step.event != "" {
			events <- fmt.Sprintf(`{"type": %q, "object": {"apiVersion": "v1", "kind": "ConfigMap", "data": {"config.json": %q}, `+
				`"metadata": {"namespace": "disks", "name": "disks-csi-config", "resourceVersion": "%d"}}}`, step.event, step.text, i+1)
		}
		select {
		case <-m.Changed():
		case <-time.After(time.Minute):
			t.Fatalf("the mirror missed the event %q", step.event)
		}
		got, err := json.Marshal(m.Current().config)
		if err != nil || string(got) != step.wantConfig {
			t.Errorf("after %q: got %s, want %s", step.event, got, step.wantConfig)
		}
		if log := logger.GetSink().(ktesting.Underlier).GetBuffer().String(); !strings.Contains(log, step.wantLog) {
			t.Errorf("after %q the log lacks %q:\n%s", step.event, step.wantLog, log)
		}
	}
}
