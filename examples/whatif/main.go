// Whatif is an autoscaler in miniature. It asks which node group would hold 2,000
// replicas for the least, and which nodes could then be given back.
package main

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"log"
	"slices"
	"strconv"
	"sync"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

//go:embed cluster.yaml groups.yaml
var files embed.FS

const replicas = 2000

var web = cluster.Workload{Kind: "Deployment", Namespace: "shop", Name: "web"}

// A plan is the outcome of growing the cluster by one group.
type plan struct {
	group         string
	placed, added int
	cost          float64
	after         *cluster.Snapshot
}

func main() {
	ctx := context.Background()
	snap := cluster.NewSnapshot(read(ctx, "cluster.yaml"))

	// A snapshot never changes, so each goroutine has a fork for nothing.
	templates, plans := read(ctx, "groups.yaml").Nodes, []plan{{group: "small"}, {group: "large"}, {group: "spot"}}
	var wg sync.WaitGroup
	for i := range plans {
		wg.Go(func() { plans[i].scaleUp(ctx, snap, templates) })
	}
	wg.Wait()
	for _, p := range plans {
		fmt.Printf("%-5s  %4d of %d replicas  %3d new nodes  $%5.2f an hour\n", p.group, p.placed, replicas, p.added, p.cost)
	}
	best := slices.MinFunc(plans, func(a, b plan) int { return cmp.Or(b.placed-a.placed, cmp.Compare(a.cost, b.cost)) })
	fmt.Println("choose", best.group)
	scaleDown(ctx, best.after, snap.Nodes())
}

// scaleUp adds nodes of the plan's group, until all pods have one or none would help.
func (p *plan) scaleUp(ctx context.Context, snap *cluster.Snapshot, templates []*v1.Node) {
	templates = slices.DeleteFunc(slices.Clone(templates), func(node *v1.Node) bool { return node.Labels["group"] != p.group })
	grown, err := snap.Simulate(ctx, cluster.SimulateOptions{Templates: templates}, cluster.Scale(web, replicas))
	check(err)
	p.placed, p.after = grown.Workloads[web].Ready, grown.Snapshot
	for _, template := range templates {
		price, err := strconv.ParseFloat(template.Annotations["hourly-price"], 64)
		check(err)
		p.added += grown.Added[template.Name]
		p.cost += price * float64(grown.Added[template.Name])
	}
}

// scaleDown removes each of the old nodes whose pods all find another.
func scaleDown(ctx context.Context, snap *cluster.Snapshot, old []*v1.Node) {
	for _, node := range old {
		drain, err := snap.Drain(ctx, []string{node.Name}, cluster.DrainOptions{Remove: true})
		check(err)
		if drain.Verdict != verdict.Yes {
			fmt.Printf("keep   %s: %s\n", node.Name, drain.Findings[0])
			continue
		}
		last := slices.MaxFunc(drain.Moves, func(a, b cluster.Move) int { return a.Wave - b.Wave })
		fmt.Printf("remove %s: its %d pods move in %d waves\n", node.Name, len(drain.Moves), last.Wave)
		snap = drain.Snapshot
	}
}

func read(ctx context.Context, name string) cluster.Objects {
	file, err := files.Open(name)
	check(err)
	var r dump.Reader
	check(r.Read(ctx, name, file))
	return r.Objects()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
