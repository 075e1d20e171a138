package extender

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/mirror"
	"github.com/schedpolicy/schedpolicy/pdb"
)

func wantAnswer(t *testing.T, response *httptest.ResponseRecorder, code int, text string) {
	t.Helper()
	if response.Code != code || !strings.Contains(response.Body.String(), text) {
		t.Errorf("got %d %q, want %d with %q", response.Code, response.Body, code, text)
	}
}

func wantMetrics(t *testing.T, mux http.Handler, lines ...string) {
	t.Helper()
	for _, line := range lines {
		wantAnswer(t, send(mux, http.MethodGet, "/metrics", nil), http.StatusOK, line+"\n")
	}
}

func post(mux http.Handler, path, body string) *httptest.ResponseRecorder {
	return send(mux, http.MethodPost, path, strings.NewReader(body))
}

func TestTheWireFormatOnOurRoutesAndOpenLocals(t *testing.T) {
	mux := NewMux(policiesOf(carinaOf(map[string]int{"a1": 20, "b1": 1})))
	body := `{"Pod": {"metadata": {"namespace": "shop", "name": "db"}, "spec": {"newField": 1, "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}},
		"Nodes": null, "NodeNames": ["b1", "a1"]}`
	for _, path := range []string{"/filter", "/scheduler/predicates"} {
		wantAnswer(t, post(mux, path, body), http.StatusOK, `{"Nodes":null,"NodeNames":["a1"],"FailedNodes":{},"FailedAndUnresolvableNodes":{"b1":"`)
	}
	for _, path := range []string{"/prioritize", "/scheduler/priorities"} {
		wantAnswer(t, post(mux, path, body), http.StatusOK, `[{"Host":"b1","Score":0},{"Host":"a1","Score":5}]`)
	}
	wantAnswer(t, post(mux, "/prioritize", `{"pod": {}, "nodenames": []}`), http.StatusOK, "[]")
	wantAnswer(t, post(mux, "/filter", ""), http.StatusBadRequest, "")
	wantAnswer(t, send(mux, http.MethodGet, "/filter", nil), http.StatusMethodNotAllowed, "")
	wantMetrics(t, mux,
		`schedpolicy_extender_request_duration_seconds_count{code="200",verb="filter"} 2`,
		`schedpolicy_extender_request_duration_seconds_count{code="400",verb="filter"} 1`,
		`schedpolicy_extender_request_duration_seconds_count{code="200",verb="prioritize"} 3`,
		`schedpolicy_extender_refused_nodes_total{policy="localstorage"} 2`,
	)
}

func TestAMalformedBodyGetsA400WithItsCause(t *testing.T) {
	mux := NewMux(policiesOf(carinaOf(nil)))
	all, candidates, preempt := []string{"/filter", "/prioritize", "/preempt"}, []string{"/filter", "/prioritize"}, []string{"/preempt"}
	for _, test := range []struct {
		paths      []string
		body, want string
	}{
		{all, ``, "unexpected end of JSON input"},
		{all, `{"Pod": {`, "unexpected end of JSON input"},
		{all, `Pod: {}`, "invalid character 'P'"},
		{all, `{"Pod": {}} {}`, "after top-level value"},
		{all, `{"Pod": []}`, "cannot unmarshal array"},
		{all, `null`, "Pod is missing"},
		{all, `{"Pod": {}}`, "want either"},
		{candidates, `{"Pod": {}, "Nodes": {}, "NodeNames": []}`, "want either Nodes or NodeNames"},
		{candidates, `{"Pod": {}, "NodeNames": ["a", null]}`, "node 1 has no name"},
		{candidates, `{"Pod": {}, "Nodes": {"items": [{}]}}`, "node 0 has no name"},
		{preempt, `{"Pod": {}, "NodeNameToVictims": {"a": null}}`, `node "a" hold a null`},
		{preempt, `{"Pod": {}, "NodeNameToVictims": {"a": {"Pods": [null]}}}`, `node "a" hold a null`},
		{preempt, `{"Pod": {}, "NodeNameToMetaVictims": {"a": null}}`, `node "a" hold a null`},
		{preempt, `{"Pod": {}, "NodeNameToMetaVictims": {"a": {"Pods": [null]}}}`, `node "a" hold a null`},
	} {
		for _, path := range test.paths {
			wantAnswer(t, post(mux, path, test.body), http.StatusBadRequest, test.want)
		}
	}
}

// blanks is an endless body.
type blanks struct{}

func (blanks) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(" ", min(len(p), 1<<16))), nil
}

func TestABodyOverTheLimitGetsA413(t *testing.T) {
	mux := NewMux(policiesOf())
	announced := httptest.NewRequest(http.MethodPost, "/filter", iotest.ErrReader(io.ErrNoProgress))
	announced.ContentLength = 256<<20 + 1
	response := httptest.NewRecorder()
	mux.ServeHTTP(response, announced)
	wantAnswer(t, response, http.StatusRequestEntityTooLarge, "over 256 MiB")

	wantAnswer(t, send(mux, http.MethodPost, "/filter", blanks{}), http.StatusRequestEntityTooLarge, "over 256 MiB")
}

func TestNothingIsDecidedUntilTheCachesHaveSynced(t *testing.T) {
	policies := policiesOf(spreadOf(nil), choice{name: PDB})
	policies.budgets = webBudget(nil, 0, 0)
	informer := informers.NewSharedInformerFactory(fake.NewClientset(), 0).Core().V1().Pods().Informer()
	if err := mirror.Follow(policies.budgets, informer, func(pods []*v1.Pod) pdb.Objects { return pdb.Objects{Pods: pods} }); err != nil {
		t.Fatal(err)
	}
	mux := NewMux(policies)
	wantAll := func(code int, text string) {
		t.Helper()
		wantAnswer(t, send(mux, http.MethodGet, "/healthz", nil), http.StatusOK, "ok")
		wantAnswer(t, send(mux, http.MethodGet, "/readyz", nil), code, text)
		for _, path := range []string{"/filter", "/prioritize", "/preempt"} {
			wantAnswer(t, post(mux, path, `{"Pod": {}, "NodeNames": [], "NodeNameToVictims": {}}`), code, text)
		}
	}
	wantAll(http.StatusServiceUnavailable, "caches have not synced: [pdb]")
	go informer.RunWithContext(t.Context())
	if err := policies.budgets.WaitUntilSynced(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantAll(http.StatusOK, "")
}

func TestCountersStartAtZero(t *testing.T) {
	wantMetrics(t, NewMux(policiesOf(carinaOf(nil))),
		`schedpolicy_extender_refused_nodes_total{policy="localstorage"} 0`,
		`schedpolicy_extender_policy_errors_total{policy="localstorage"} 0`)
}
