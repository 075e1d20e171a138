package command

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// completeTimeout keeps a shell from hanging on a cluster that does not answer.
const completeTimeout = 5 * time.Second

// complete prints what may take the place of the last argument, in the form that kubectl takes
// from a plugin: one to a line, and then ":4", or ":0" if the shell should offer files.
func (c Command) complete(ctx context.Context, args []string) {
	if len(args) == 0 {
		args = []string{""}
	}
	typed, before := args[len(args)-1], args[:len(args)-1]
	o, flags := c.newFlags()
	var taker string // the flag that takes the last argument
	if n := len(before); n > 0 && strings.HasPrefix(before[n-1], "-") && takesValue(flags.Lookup(strings.TrimLeft(before[n-1], "-"))) {
		taker, before = strings.TrimLeft(before[n-1], "-"), before[:n-1]
	}
	_ = o.parse(flags, before) // What could be parsed may choose the cluster and the namespace.

	var offers []string
	switch {
	case slices.Contains([]string{"f", "filename", "with", "apply", "machines", "script", "save", "share", "kubeconfig"}, taker):
		fmt.Fprintln(c.Stdout, ":0")
		return
	case taker == "" && strings.HasPrefix(typed, "-"):
		dashes := typed[:len(typed)-len(strings.TrimLeft(typed, "-"))]
		flags.VisitAll(func(f *flag.Flag) { offers = append(offers, dashes+f.Name) })
	default:
		ctx, cancel := context.WithTimeout(ctx, completeTimeout)
		defer cancel()
		offers = c.valuesFor(ctx, o, taker)
	}
	for _, offer := range offers {
		if strings.HasPrefix(offer, typed) {
			fmt.Fprintln(c.Stdout, report.EscapeLine(offer))
		}
	}
	fmt.Fprintln(c.Stdout, ":4")
}

func takesValue(f *flag.Flag) bool {
	if f == nil {
		return false
	}
	isBool, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !isBool.IsBoolFlag()
}

func (c Command) valuesFor(ctx context.Context, o *options, taker string) []string {
	switch taker {
	case "o", "output":
		return formats
	case "policy":
		return policyNames()
	case "rules":
		return []string{"eviction", "preemption"}
	case "n", "namespace":
		return c.liveNames(ctx, o, "Namespace")
	case "drain", "fail", "grow", "nodes":
		return c.liveNames(ctx, o, "Node")
	case "pod", "evict":
		return c.liveNames(ctx, o, "Pod")
	case "scale", "headroom":
		return c.liveNames(ctx, o, "Deployment", "StatefulSet")
	case "", "workload", "delete":
		return c.liveNames(ctx, o, "Deployment", "StatefulSet", "DaemonSet", "Job")
	default:
		return nil
	}
}

// liveNames lists only these kinds. It returns nothing if that fails.
func (c Command) liveNames(ctx context.Context, o *options, kinds ...string) (names []string) {
	if c.Cluster == nil || len(o.files) > 0 {
		return nil
	}
	var r dump.Reader
	resources := slices.DeleteFunc(Resources(), func(r dump.Resource) bool { return !slices.Contains(kinds, r.Kind) })
	current, err := c.Cluster.Namespace()
	if err != nil || c.Cluster.Read(ctx, &r, resources, func(int) {}) != nil {
		return nil
	}
	objects := r.Objects()
	names = slices.Concat(namesOf(objects.Nodes), namesOf(objects.Namespaces))
	for _, kind := range kinds {
		for _, name := range workloadNames(objects, kind) {
			name, isHere := strings.CutPrefix(name, cmp.Or(o.namespace, current)+"/")
			if kind != "Pod" {
				name = shortKinds[kind] + "/" + name
			}
			if isHere || o.allNamespaces {
				names = append(names, name)
			}
		}
	}
	return names
}
