package command

import (
	"errors"
	"flag"
	"strconv"
	"strings"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/priorities"
)

var formats = []string{string(report.Table), string(jsonFormat), string(report.Markdown), string(report.HTML)}

type options struct {
	files, with              []string
	format                   report.Format
	maxInput                 int64
	now                      time.Time // zero unless given
	exitCode, version, fixes bool
	// inputArgs are the flags that choose the input and the policies, and clusterArgs those of them that kubectl has.
	inputArgs, clusterArgs []string

	pods      []cluster.Key
	namespace string
	// namespaceIsImplied is set if it is that of the user's context.
	namespaceIsImplied, allNamespaces bool
	workloads                         []cluster.Workload

	policies []string
	nodes    []string
	rules    pdb.Rules
	script   string
	sandbox  bool
	// These are open-local's flags. They override a scheduler's configuration.
	tuneOpenLocal []func(*priorities.Options)

	together bool
	apply    []string
	scale    []scaling
	delete   []cluster.Workload
	grow     []string
	headroom []cluster.Workload

	machines, save, share string
	consolidate           bool
	maxEvictions          *int
	minSaving             float64

	evict                         []cluster.Key
	drain, fail                   nodeChoice
	remove, force, each, eachZone bool
}

func (o *options) namesPods() bool { return len(o.pods)+len(o.workloads) > 0 }

func (o *options) places() bool { return o.together || len(o.apply)+len(o.scale) > 0 }

// changes reports whether the question is what a change would do.
func (o *options) changes() bool {
	return o.places() || len(o.delete) > 0 || o.drain.given() || o.fail.given() || o.eachZone
}

func (o *options) defineInputAndOutput(flags *flag.FlagSet) {
	flags.Func("f", "read objects from this YAML or JSON `FILE`, or directory; repeatable; - is standard input", appendTo(&o.files, asIs))
	flags.Func("with", "also read this `FILE`, on top of the cluster, such as a scheduler's configuration; repeatable", appendTo(&o.with, asIs))
	flags.Func("max-input", "refuse more input than this `SIZE` (default 4Gi)", func(text string) (err error) {
		o.maxInput, err = dump.ParseSize(text)
		return err
	})
	flags.Func("now", "the `TIME` of the dump, such as 2026-01-02T15:04:05Z (default: what its nodes and pods say)", func(text string) error {
		return o.now.UnmarshalText([]byte(text))
	})
	flags.Func("o", "print a `table`, json, markdown or html (default table)", func(text string) error {
		format, err := oneOf(formats...)(text)
		o.format = report.Format(format)
		return err
	})
	flags.StringVar(&o.save, "save", "", "write the cluster that results to this `FILE`, as a JSON List")
	flags.StringVar(&o.share, "share", "", "write the cluster to this `FILE`, without environment variables, commands and most annotations")
	flags.BoolVar(&o.fixes, "fixes", true, "look for small changes that would help; -fixes=false saves the time")
	flags.BoolVar(&o.exitCode, "exit-code", false, "exit with 3 if the verdict is no, and with 4 if it is unknown")
	flags.BoolVar(&o.version, "version", false, "print the version")
}

func (o *options) definePods(flags *flag.FlagSet) {
	flags.Func("pod", "a pod to place, as `NS/NAME`; repeatable (default: every unscheduled pod)", eachOf(appendTo(&o.pods, parsePodKey)))
	flags.StringVar(&o.namespace, "n", "", "only the unscheduled pods of this `NAMESPACE`; also that of names and manifests which have none")
	flags.BoolVar(&o.allNamespaces, "A", false, "the unscheduled pods of all namespaces, and not just of the context's")
	flags.Func("workload", "only the unscheduled pods of this `KIND/NS/NAME`; repeatable", eachOf(appendTo(&o.workloads, parseWorkload)))
}

func (o *options) definePolicies(flags *flag.FlagSet) {
	flags.Func("policy", "a `LIST` of "+strings.Join(policyNames(), ", ")+"\n(default: the first five, and the storage policies whose objects are present)",
		eachOf(appendTo(&o.policies, oneOf(policyNames()...))))
	flags.Func("nodes", "the `LIST` of candidates (default: all)", eachOf(appendTo(&o.nodes, parseNode)))
	flags.Func("scheduler-strategy", "open-local's `STRATEGY`: binpack or spread (default binpack)", func(text string) error {
		strategy, err := priorities.ParseStrategy(text)
		o.tuneOpenLocal = append(o.tuneOpenLocal, func(p *priorities.Options) { p.Strategy = strategy })
		return err
	})
	flags.Func("enabled-node-anti-affinity", "open-local's `LIST` of Type or Type=weight", func(text string) error {
		weights, err := priorities.ParseAntiAffinityWeights(text)
		o.tuneOpenLocal = append(o.tuneOpenLocal, func(p *priorities.Options) { p.AntiAffinityWeights = weights })
		return err
	})
	flags.StringVar(&o.script, "script", "", "score with the JavaScript in this `FILE`")
	flags.BoolVar(&o.sandbox, "sandbox", true, "run scripts in a worker process with a memory limit; -sandbox=false runs them in this one")
}

func (o *options) definePlacement(flags *flag.FlagSet) {
	flags.BoolVar(&o.together, "together", false, "place the chosen pods one after another, not each on its own")
	flags.Func("apply", "apply the manifests in this `FILE`, and play their rollouts to the end; repeatable", appendTo(&o.apply, asIs))
	flags.Func("scale", "give a workload N replicas, as `KIND/NS/NAME=N`; repeatable", eachOf(appendTo(&o.scale, parseScaling)))
	flags.Func("delete", "delete the workload `KIND/NS/NAME`; repeatable", eachOf(appendTo(&o.delete, parseDeleted)))
	flags.Func("headroom", "say how many more replicas of the workload `KIND/NS/NAME` fit", appendTo(&o.headroom, parseScalable))
	flags.Func("grow", "with any change: add copies of this `LIST` of nodes as needed", eachOf(appendTo(&o.grow, parseNode)))
}

func (o *options) defineEviction(flags *flag.FlagSet) {
	flags.Func("evict", "try evicting this `LIST` of NS/NAME pods, in order", eachOf(appendTo(&o.evict, parsePodKey)))
	flags.Func("drain", "drain these `NODES`; a list, and repeatable", eachOf(appendTo(&o.drain.names, parseNode)))
	flags.Func("drain-selector", "drain the nodes that this label `SELECTOR` matches; an empty one matches all", o.drain.setSelector)
	flags.Func("fail", "let these `NODES` die without warning; a list, and repeatable", eachOf(appendTo(&o.fail.names, parseNode)))
	flags.Func("fail-selector", "let the nodes die that this label `SELECTOR` matches; an empty one matches all", o.fail.setSelector)
	flags.BoolVar(&o.remove, "remove", false, "delete each drained node once it is empty")
	flags.BoolVar(&o.force, "force", false, "accept the loss of pods that have no controller, of Jobs, and of local volumes")
	flags.BoolVar(&o.each, "each", false, "drain or fail each node on its own")
	flags.BoolVar(&o.eachZone, "each-zone", false, "drain or fail the nodes of each zone in turn (default: fail all nodes)")
	flags.Func("rules", "judge budgets by these `RULES`: eviction or preemption\n(default: eviction for -evict and -drain, preemption for making room)", func(text string) error {
		rules, err := oneOf("eviction", "preemption")(text)
		o.rules = pdb.Rules(rules)
		return err
	})
}

func (o *options) defineFleet(flags *flag.FlagSet) {
	flags.StringVar(&o.machines, "machines", "", "buy nodes from the priced catalogue in this CSV `FILE`")
	flags.BoolVar(&o.consolidate, "consolidate", false, "plan a cheaper fleet; without -machines, only remove nodes")
	flags.Func("max-evictions", "with -consolidate: evict at most `N` pods in all (default: any number)", func(text string) error {
		n, err := strconv.ParseUint(text, 10, 31)
		o.maxEvictions = new(int(n))
		return errors.Unwrap(err)
	})
	flags.Float64Var(&o.minSaving, "min-saving", 0, "with -consolidate: take only steps that save this `PRICE`")
}
