package command

import (
	"flag"
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

var examples = [][2]string{
	{"", "why each waiting pod waits"},
	{"deploy/web -n shop", "one workload, node by node, with fixes"},
	{"-drain node-7", "a drain, and where the pods go"},
	{"-apply chart.yaml -o markdown", "whether an install or an upgrade ends well"},
	{"-each-zone", "whether the cluster survives the loss of any zone"},
	{"-headroom deploy/shop/web", "how many more replicas fit"},
	{"-scale deploy/shop/web=40 -grow node-7", "how many more such nodes that takes"},
	{"-together -machines prices.csv", "the cheapest nodes for the Pending pods"},
	{"-consolidate -machines prices.csv", "steps to a cheaper fleet"},
	{"-share shared.json", "the cluster as a file for others to see"},
}

func (c Command) printUsage() {
	start, source := c.Name, "It reads your current context, and changes nothing. With -f it reads a dump."
	if c.Cluster == nil {
		start, source = c.Name+" -f dump.json", "Without -f it reads a sample cluster. Make a dump with:\n  "+dump.Command
	}
	fmt.Fprintf(c.Stdout, "%s says why a pod waits, and what a change to a cluster would do.\n\n", c.Name)
	for _, example := range examples {
		fmt.Fprintf(c.Stdout, "  %-*s  %s\n", len(start)+39, strings.TrimSpace(start+" "+example[0]), example[1])
	}
	fmt.Fprintf(c.Stdout, "\n%s\n\nA flag takes one dash or two.\n", source)
	for _, group := range c.flagGroups(new(options)) {
		flags := flag.NewFlagSet(group.title, flag.ContinueOnError)
		flags.SetOutput(c.Stdout)
		group.define(flags)
		fmt.Fprintf(c.Stdout, "\n%s:\n", group.title)
		flags.PrintDefaults()
	}
}
