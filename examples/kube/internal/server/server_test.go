package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/schedpolicy/schedpolicy/examples/kube/extender"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/testcert"
)

// start serves the handler on loopback. stop returns what serve did.
func start(t *testing.T, c Config, handler http.HandlerFunc) (address string, stop func() error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c.Options.Policies = map[extender.Policy]int64{extender.PDB: 1}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- c.serve(ctx, listener, func() (http.Handler, error) { return handler, nil }) }()
	stop = sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() { _ = stop() })
	return listener.Addr().String(), stop
}

// status makes one call on a new connection, and returns 0 if there is no answer.
func status(t *testing.T, method, url string, tls rest.TLSClientConfig) int {
	tlsConfig, configErr := rest.TLSConfigFor(&rest.Config{TLSClientConfig: tls})
	request, requestErr := http.NewRequest(method, url, nil)
	if err := errors.Join(configErr, requestErr); err != nil {
		t.Error(err)
		return 0
	}
	response, err := (&http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil || response.Body.Close() != nil {
		return 0
	}
	return response.StatusCode
}

func answerOK(http.ResponseWriter, *http.Request) {}

func TestOnlyTheVerbsNeedAClientCertificate(t *testing.T) {
	server, scheduler, stranger := testcert.New(t, "extender"), testcert.New(t, "scheduler"), testcert.New(t, "scheduler")
	open, _ := start(t, Config{CertFile: server.Cert, KeyFile: server.Key}, answerOK)
	guarded, _ := start(t, Config{CertFile: server.Cert, KeyFile: server.Key, ClientCAFile: scheduler.Cert}, answerOK)
	for name, test := range map[string]struct {
		method, url string
		client      testcert.Files
		want        int
	}{
		"no CA is set":          {http.MethodPost, "https://" + open, testcert.Files{}, http.StatusOK},
		"the scheduler":         {http.MethodPost, "https://" + guarded, scheduler, http.StatusOK},
		"a probe":               {http.MethodGet, "https://" + guarded, testcert.Files{}, http.StatusOK},
		"no certificate":        {http.MethodPost, "https://" + guarded, testcert.Files{}, http.StatusUnauthorized},
		"one from another CA":   {http.MethodPost, "https://" + guarded, stranger, 0},
		"plain HTTP by mistake": {http.MethodPost, "http://" + guarded, testcert.Files{}, http.StatusBadRequest},
	} {
		tls := rest.TLSClientConfig{ServerName: "extender", CAFile: server.Cert, CertFile: test.client.Cert, KeyFile: test.client.Key}
		if got := status(t, test.method, test.url, tls); got != test.want {
			t.Errorf("%s: got status %d, want %d", name, got, test.want)
		}
	}
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	old, renewed := testcert.New(t, "old"), testcert.New(t, "renewed")
	address, _ := start(t, Config{CertFile: old.Cert, KeyFile: old.Key}, answerOK)
	wantServedAs := func(name string) {
		t.Helper()
		if got := status(t, http.MethodGet, "https://"+address, rest.TLSClientConfig{ServerName: name, CAFile: old.Cert}); got != http.StatusOK {
			t.Errorf("as %s: got status %d", name, got)
		}
	}
	wantServedAs("old")
	if err := errors.Join(os.Rename(renewed.Cert, old.Cert), os.Rename(renewed.Key, old.Key)); err != nil {
		t.Fatal(err)
	}
	wantServedAs("renewed")
}

func TestAFaultyFileStopsTheStartWithItsCause(t *testing.T) {
	pair, missing := testcert.New(t, "extender"), filepath.Join(t.TempDir(), "missing")
	for want, c := range map[string]Config{
		"missing: no such file":      {CertFile: missing, KeyFile: pair.Key},
		"does not match":             {CertFile: pair.Cert, KeyFile: testcert.New(t, "other").Key},
		"reading the clients' CA":    {CertFile: pair.Cert, KeyFile: pair.Key, ClientCAFile: pair.Key},
		"--client-ca-file needs --t": {ClientCAFile: pair.Cert},
	} {
		_, stop := start(t, c, answerOK)
		if err := stop(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := (Config{Address: "127.0.0.1:0", Kubeconfig: missing}).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "reading the kubeconfig") {
		t.Errorf("a missing kubeconfig gives %v", err)
	}
}

func TestShutdownLetsACallFinishAndTakesNoMore(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	address, stop := start(t, Config{}, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			close(entered)
			if <-release; r.Context().Err() != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}
	})
	answered, stopped := make(chan int, 1), make(chan error, 1)
	go func() { answered <- status(t, http.MethodPost, "http://"+address, rest.TLSClientConfig{}) }()
	<-entered
	go func() { stopped <- stop() }()
	for status(t, http.MethodGet, "http://"+address, rest.TLSClientConfig{}) != 0 {
		time.Sleep(time.Millisecond)
	}
	if len(stopped) > 0 {
		t.Error("the server stopped with a call under way")
	}
	close(release)
	if code, err := <-answered, <-stopped; code != http.StatusOK || err != nil {
		t.Errorf("the call got status %d, and the server %v", code, err)
	}
}
