package dump_test

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

func Example() {
	ctx := context.Background()
	var r dump.Reader
	if err := r.ReadPath(ctx, "testdata/bundle"); err != nil {
		panic(err)
	}
	options, err := r.Options()
	if err != nil {
		panic(err)
	}
	snap := cluster.NewSnapshot(r.Objects())

	decision, err := snap.Decide(ctx, r.Objects().Pods[0], options)
	if err != nil {
		panic(err)
	}
	fmt.Println(decision.Best())
	fmt.Println(r.Warnings())
	// Output:
	// n1 true
	// [testdata/bundle: skipped 2 files that hold no objects: demo/web-0/logs.txt, groups.json]
}

func ExampleDecode() {
	type Licence struct {
		metav1.ObjectMeta `json:"metadata"`
		Seats             int `json:"seats"`
	}
	r := dump.Reader{Kinds: []dump.Kind{{Group: "example.com", Name: "Licence", Namespaced: true}}}
	text := "apiVersion: example.com/v1\nkind: Licence\nmetadata: {name: cad}\nseats: 3\n"
	if err := r.Read(context.Background(), "licences", strings.NewReader(text)); err != nil {
		panic(err)
	}
	own, err := dump.Decode[struct{ Licences []*Licence }](&r)
	if err != nil {
		panic(err)
	}
	fmt.Println(own.Licences[0].Namespace, own.Licences[0].Name, own.Licences[0].Seats)
	// Output: default cad 3
}
