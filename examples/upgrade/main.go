// Upgrade plans the replacement of a node pool from a dump: the order of the drains,
// what blocks them, and how many new nodes each zone needs.
//
//	upgrade dump.json pool=web
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: upgrade DUMP SELECTOR")
	}
	if err := plan(context.Background(), os.Args[1], os.Args[2], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func plan(ctx context.Context, path, selector string, out io.Writer) error {
	inPool, err := labels.Parse(selector)
	if err != nil {
		return err
	}
	var r dump.Reader
	if err := r.ReadPath(ctx, path); err != nil {
		return err
	}
	options, err := r.Options()
	if err != nil {
		return err
	}
	snap := cluster.NewSnapshot(r.Objects())
	pool := slices.DeleteFunc(snap.Nodes(), func(node *v1.Node) bool { return !inPool.Matches(labels.Set(node.Labels)) })
	if len(pool) == 0 {
		return fmt.Errorf("no node matches %s", selector)
	}
	// The emptiest go first, since they are the likeliest to need no new node.
	slices.SortStableFunc(pool, func(a, b *v1.Node) int { return len(snap.PodsOn(a.Name)) - len(snap.PodsOn(b.Name)) })

	needed := map[string]int{}
	for _, node := range pool {
		drain, err := snap.Drain(ctx, []string{node.Name}, cluster.DrainOptions{Options: options, Remove: true, Templates: []*v1.Node{node}})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %s\n", node.Name, drain.Verdict)
		for _, finding := range drain.Findings {
			fmt.Fprintf(out, "  %s\n", finding)
		}
		if drain.Verdict == verdict.Yes { // Otherwise the node stays as it is.
			snap = drain.Snapshot
			needed[node.Labels[v1.LabelTopologyZone]] += len(drain.NewNodes)
		}
	}
	for _, zone := range slices.Sorted(maps.Keys(needed)) {
		fmt.Fprintf(out, "new nodes in zone %q: %d, for those that drain\n", zone, needed[zone])
	}
	return nil
}
