package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/server"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/testcert"
)

const (
	extenderAccount = "schedpolicy-extender"
	extenderHost    = "schedpolicy-extender.kube-system.svc"
)

// extenderResources returns the files that the shipped kustomization applies.
func extenderResources() (files []string) {
	var kustomization struct{ Resources []string }
	dir := filepath.Join(deployDir, "extender")
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(dir, "kustomization.yaml"))), &kustomization); err != nil {
		panic(err)
	}
	for _, file := range kustomization.Resources {
		files = append(files, filepath.Join(dir, file))
	}
	return files
}

// A runningExtender is cmd/extender on loopback, behind mutual TLS.
type runningExtender struct {
	c                      *cluster
	url                    string
	serverCert, clientCert testcert.Files
	// stop returns what the server did.
	stop func() error
}

// launchExtender runs the shipped Deployment's arguments, followed by these.
func (c *cluster) launchExtender(serviceAccount string, args ...string) *runningExtender {
	var deployment appsv1.Deployment
	c.check(yaml.UnmarshalStrict(must(os.ReadFile(filepath.Join(deployDir, "extender/deployment.yaml"))), &deployment))
	e := &runningExtender{c: c, serverCert: testcert.New(c.t, extenderHost), clientCert: testcert.New(c.t, "scheduler")}
	config := must(server.ParseFlags(slices.Concat(deployment.Spec.Template.Spec.Containers[0].Args, args, []string{
		"--tls-cert-file", e.serverCert.Cert, "--tls-private-key-file", e.serverCert.Key, "--client-ca-file", e.clientCert.Cert,
	}), io.Discard))

	access, listener := must(clientcmd.BuildConfigFromFlags("", c.kubeconfig(serviceAccount))), must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- config.Serve(ctx, listener, access) }()
	e.url, e.stop = "https://"+listener.Addr().String(), sync.OnceValue(func() error { cancel(); return <-done })
	c.t.Cleanup(func() { _ = e.stop() })
	return e
}

func (c *cluster) startExtender(serviceAccount string, args ...string) *runningExtender {
	c.t.Helper()
	e := c.launchExtender(serviceAccount, args...)
	c.eventually(fmt.Sprint("the extender is ready with ", args), func() bool {
		code, _ := e.send(http.MethodGet, "/readyz", nil)
		if code == 0 {
			c.t.Fatal("the extender stopped: ", e.stop())
		}
		return code == http.StatusOK
	})
	return e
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
	return e.c.startScheduler(schedulerSetup{config: "extender/scheduler.yaml", serviceAccount: "extended-scheduler", edit: func(config *configv1.KubeSchedulerConfiguration) {
		entry := &config.Extenders[0]
		entry.URLPrefix = e.url
		entry.TLSConfig.CAFile, entry.TLSConfig.CertFile, entry.TLSConfig.KeyFile = e.serverCert.Cert, e.clientCert.Cert, e.clientCert.Key
		edit(entry)
	}})
}

// accountWithRole makes a service account that has one shipped role, and no more.
func (c *cluster) accountWithRole(role string) (name string) {
	c.apply(fmt.Sprintf("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: kube-system}}", role))
	c.apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "schedpolicy-extender:%[1]s"},
		subjects: [{kind: ServiceAccount, namespace: kube-system, name: %[1]s}]}`, role))
	return role
}
