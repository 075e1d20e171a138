// Package storagefixture is what the two storage policies' own tests share.
package storagefixture

import (
	"reflect"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
	"github.com/schedpolicy/schedpolicy/internal/testkit/law"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
)

// List saves spelling out a slice's type.
func List[T any](items ...T) []T { return items }

// Ago returns a time before the present of every test.
func Ago(d time.Duration) metav1.Time { return metav1.NewTime(storagekit.Now().Add(-d)) }

// Nodes returns nodes that are labelled with their names.
func Nodes(names ...string) []*v1.Node {
	var nodes []*v1.Node
	for _, name := range names {
		nodes = append(nodes, &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelHostname: name}}})
	}
	return nodes
}

// Class returns a class with these keys and values as its parameters.
func Class(name, provisioner string, pairs ...string) *storagev1.StorageClass {
	class := storagekit.Class(provisioner, map[string]string{})
	class.Name = name
	for i := 0; i < len(pairs); i += 2 {
		class.Parameters[pairs[i]] = pairs[i+1]
	}
	return class
}

// Claim returns a pending claim.
func Claim(name, class, size string) *v1.PersistentVolumeClaim {
	claim := &v1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: storagekit.Namespace, Name: name}}
	claim.Spec.StorageClassName, claim.Spec.Resources.Requests = &class, v1.ResourceList{v1.ResourceStorage: resource.MustParse(size)}
	return claim
}

// Selected returns a copy of the claim that is being provisioned on the node.
func Selected(claim *v1.PersistentVolumeClaim, node string) *v1.PersistentVolumeClaim {
	claim = claim.DeepCopy()
	storagekit.Select(claim, node)
	return claim
}

// Bound returns a copy of the claim that is bound.
func Bound(claim *v1.PersistentVolumeClaim) *v1.PersistentVolumeClaim {
	claim = claim.DeepCopy()
	storagekit.Bind(claim)
	return claim
}

// Pod returns a pod that mounts the claims.
func Pod(name string, claims ...*v1.PersistentVolumeClaim) *v1.Pod {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: storagekit.Namespace, Name: name}}
	for _, claim := range claims {
		storagekit.Mount(pod, claim.Name)
	}
	return pod
}

// Must fails the test on an error.
func Must(t fixture.Fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Same fails the test unless got equals want.
func Same[T any](t fixture.Fataler, what string, got, want T) {
	t.Helper()
	Must(t, same(what, want, got))
}

// same lets most comparisons avoid the cost of a diff, which would dominate a fuzzer's time.
func same[T any](what string, want, got T) error {
	if reflect.DeepEqual(want, got) {
		return nil
	}
	return law.Same(what, want, got)
}
