// Package controlplane runs a real etcd and API server inside a test's process,
// on loopback. No controller, scheduler or kubelet runs unless the test starts
// or plays one.
package controlplane

import (
	"testing"

	"k8s.io/apiserver/pkg/storage/etcd3/testserver"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/client-go/rest"
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app/testing"
)

// Start returns an administrator's client configuration for a new, empty
// cluster, which stops when the test ends.
//
// The cluster serves CustomResourceDefinitions and authorises by RBAC. For a
// client with fewer rights, set Impersonate on a copy of the configuration, or
// give [rest.AnonymousClientConfig] of it a service account's token. The flags
// are kube-apiserver's; one that takes a list adds to the defaults here.
func Start(t testing.TB, flags ...string) *rest.Config {
	t.Helper()
	storage := storagebackend.NewDefaultConfig("/registry", nil)
	storage.Transport.ServerList = testserver.RunEtcd(t, nil).Endpoints()

	defaults := []string{
		"--authorization-mode=RBAC",
		// Each waits on a controller: for a namespace's default service account, and to
		// remove a new node's not-ready taint.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
	}
	options := &apiserver.TestServerInstanceOptions{DisableInvariantChecks: true}
	server := apiserver.StartTestServerOrDie(t, options, append(defaults, flags...), storage)
	t.Cleanup(server.TearDownFn)

	config := rest.CopyConfig(server.ClientConfig)
	config.QPS = -1 // no client-side throttling
	return config
}
