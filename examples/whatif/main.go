// Whatif is an autoscaler in miniature. It buys nodes for a rush of 200 replicas, and
// plans how to give them back once the rush is over.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

var (
	//go:embed shop.yaml
	manifests string
	//go:embed machines.csv
	catalogue string
)

func main() {
	ctx, web := context.Background(), cluster.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}
	var r dump.Reader
	check(r.Read(ctx, "shop.yaml", strings.NewReader(manifests)))
	machines, err := fleet.ReadCatalogue(strings.NewReader(catalogue))
	check(err)
	options := fleet.Options{Machines: machines}

	rush, err := fleet.Buy(ctx, cluster.NewSnapshot(r.Objects()), options, cluster.Scale(web, 200))
	check(err)
	fmt.Printf("rush: %s, with %d nodes for $%.2f an hour\n", rush.Verdict, len(rush.Bought), rush.Price.After)

	calm, err := rush.Snapshot.Simulate(ctx, cluster.SimulateOptions{}, cluster.Scale(web, 18))
	check(err)
	plan, err := fleet.Consolidate(ctx, calm.Snapshot, fleet.ConsolidateOptions{Options: options})
	check(err)
	fmt.Printf("calm: %s, with %d nodes for $%.2f an hour\n", plan.Verdict, len(plan.Snapshot.Nodes()), plan.Price.After)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
