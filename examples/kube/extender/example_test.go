package extender_test

import (
	"context"
	"log"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/schedpolicy/schedpolicy/examples/kube/extender"
)

func Example() {
	ctx := context.Background()
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	policies, err := extender.Watch(ctx, config, extender.Options{
		Policies: map[extender.Policy]int64{extender.LocalStorage: 1, extender.PDB: 1},
	})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:23000", extender.NewMux(policies)))
}
