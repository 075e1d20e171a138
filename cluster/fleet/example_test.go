package fleet_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

const twoTypes = `name,cpu,memory,pods,price
small,2,8Gi,110,0.1
large,12,48Gi,110,0.5
`

func ExampleBuy() {
	ctx, catalogue := context.Background(), strings.NewReader(twoTypes)
	snap := running(deployment("web", 9, "1200m", "")) // Nine pods are Pending.

	machines, err := fleet.ReadCatalogue(catalogue)
	if err != nil {
		panic(err)
	}
	order, err := fleet.Buy(ctx, snap, fleet.Options{Machines: machines})
	if err != nil {
		panic(err)
	}
	fmt.Println(order.Verdict, order.Bought[0].Node, order.Price.After) // yes large-1 0.5
	// Output: yes large-1 0.5
}

func ExampleConsolidate() {
	ctx, machines := context.Background(), catalogue(twoTypes)
	snap := running(nodeOf("large-1", ""), deployment("web", 1, "1", ""))

	plan, err := fleet.Consolidate(ctx, snap, fleet.ConsolidateOptions{Options: fleet.Options{Machines: machines}})
	if err != nil {
		panic(err)
	}
	for _, step := range plan.Steps {
		if step.AskAgain {
			break
		}
		fmt.Println(step.Add, step.Remove, step.Evicted, step.Price) // [small-1] [large-1] 1 0.1
	}
	// Output: [small-1] [large-1] 1 0.1
}
