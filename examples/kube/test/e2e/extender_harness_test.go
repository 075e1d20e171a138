package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"
	configv1 "k8s.io/kube-scheduler/config/v1"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/server"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/testcert"
)

const (
	extenderConfig  = "extender/scheduler.yaml"
	extenderAccount = "schedpolicy-extender"
	extenderHost    = "schedpolicy-extender.kube-system.svc"
)

func newExtenderCluster(t *testing.T, files ...string) *cluster {
	c := newCluster(t, files...)
	c.install(extenderConfig)
	return c
}

// A runningExtender is cmd/extender on loopback, behind mutual TLS.
type runningExtender struct {
	c                      *cluster
	url                    string
	serverCert, clientCert testcert.Files
	// connections counts those that the server has accepted.
	connections atomic.Int64
	log         ktesting.Buffer
	// stop returns what the server did.
	stop func() error
}

// launchExtender runs the shipped Deployment's arguments, followed by these.
func (c *cluster) launchExtender(serviceAccount string, args ...string) *runningExtender {
	return c.launchExtenderWith(c.access(serviceAccount), args...)
}

func (c *cluster) access(serviceAccount string) *rest.Config {
	return must(clientcmd.BuildConfigFromFlags("", c.kubeconfig(serviceAccount)))
}

func (c *cluster) launchExtenderWith(access *rest.Config, args ...string) *runningExtender {
	shipped := render(extenderConfig).pods["extender"].Containers[0].Args
	e := &runningExtender{c: c, serverCert: testcert.New(c.t, extenderHost), clientCert: testcert.New(c.t, "scheduler")}
	config := must(server.ParseFlags(slices.Concat(shipped, args, []string{
		"--tls-cert-file", e.serverCert.Cert, "--tls-private-key-file", e.serverCert.Key, "--client-ca-file", e.clientCert.Cert,
	}), io.Discard))

	listener := countingListener{must(net.Listen("tcp", "127.0.0.1:0")), &e.connections}
	logger := ktesting.NewLogger(ktesting.NopTL{}, ktesting.NewConfig(ktesting.BufferLogs(true), ktesting.Verbosity(0)))
	e.log = logger.GetSink().(ktesting.Underlier).GetBuffer()
	ctx, cancel := context.WithCancel(klog.NewContext(context.Background(), logger))
	done := make(chan error, 1)
	go func() { done <- config.Serve(ctx, listener, access) }()
	e.url, e.stop = "https://"+listener.Addr().String(), sync.OnceValue(func() error { cancel(); return <-done })
	c.t.Cleanup(func() { _ = e.stop() })
	return e
}

type countingListener struct {
	net.Listener
	accepted *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	l.accepted.Add(1)
	return connection, err
}

func (c *cluster) startExtender(serviceAccount string, args ...string) *runningExtender {
	c.t.Helper()
	e := c.launchExtender(serviceAccount, args...)
	e.waitUntilReady()
	return e
}

func (e *runningExtender) waitUntilReady() {
	e.c.t.Helper()
	e.c.eventually("the extender is ready", func() bool {
		code, _ := e.send(http.MethodGet, "/readyz", nil)
		if code == 0 {
			e.c.t.Fatal("the extender stopped: ", e.stop())
		}
		return code == http.StatusOK
	})
}

// send returns the code 0 if there is no answer.
func (e *runningExtender) send(method, path string, body []byte) (code int, answer string) {
	client := must(rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		ServerName: extenderHost, CAFile: e.serverCert.Cert, CertFile: e.clientCert.Cert, KeyFile: e.clientCert.Key,
	}}))
	response, err := client.Do(must(http.NewRequestWithContext(e.c.t.Context(), method, e.url+path, bytes.NewReader(body))))
	if err != nil {
		return 0, ""
	}
	answer = string(must(io.ReadAll(response.Body)))
	e.c.check(response.Body.Close())
	return response.StatusCode, answer
}

func (e *runningExtender) post(path string, args any) string {
	_, answer := e.send(http.MethodPost, path, must(json.Marshal(args)))
	return answer
}

// startScheduler runs the stock scheduler from the shipped configuration, with the
// extender's address and files in place of the cluster's.
func (e *runningExtender) startScheduler(edit func(*configv1.Extender)) (stop func()) {
	return e.startSchedulerWith(func(config *configv1.KubeSchedulerConfiguration) { edit(&config.Extenders[0]) })
}

func (e *runningExtender) startSchedulerWith(edit func(*configv1.KubeSchedulerConfiguration)) (stop func()) {
	return e.c.startScheduler(schedulerSetup{config: extenderConfig, edit: func(config *configv1.KubeSchedulerConfiguration) {
		entry := &config.Extenders[0]
		entry.URLPrefix = e.url
		entry.TLSConfig.CAFile, entry.TLSConfig.CertFile, entry.TLSConfig.KeyFile = e.serverCert.Cert, e.clientCert.Cert, e.clientCert.Key
		edit(config)
	}})
}

func asShipped(*configv1.Extender) {}

// accountWithRole makes a service account that has one shipped role, and no more.
func (c *cluster) accountWithRole(role string) (name string) {
	c.apply(fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: kube-system}}", role))
	c.apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "schedpolicy-extender:%[1]s"},
		subjects: [{kind: ServiceAccount, namespace: kube-system, name: %[1]s}]}`, role))
	return role
}
