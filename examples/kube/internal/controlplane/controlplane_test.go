package controlplane_test

import (
	"net/netip"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/controlplane"
)

func TestStart(t *testing.T) {
	config := controlplane.Start(t, "--runtime-config=batch/v1=false")
	if address, err := netip.ParseAddrPort(strings.TrimPrefix(config.Host, "https://")); err != nil || !address.Addr().IsLoopback() {
		t.Errorf("the server is at %s, want loopback (%v)", config.Host, err)
	}

	admin := kubernetes.NewForConfigOrDie(config)
	if _, err := admin.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Errorf("the administrator cannot list pods: %v", err)
	}
	if _, err := admin.Discovery().ServerResourcesForGroupVersion("apiextensions.k8s.io/v1"); err != nil {
		t.Errorf("custom resources are not served: %v", err)
	}
	if _, err := admin.BatchV1().Jobs("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("listing jobs, which the flag turns off, gives %v", err)
	}

	unprivileged := rest.CopyConfig(config)
	unprivileged.Impersonate.UserName = "system:serviceaccount:default:plain"
	if _, err := kubernetes.NewForConfigOrDie(unprivileged).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing pods without a role gives %v, want Forbidden", err)
	}
}
