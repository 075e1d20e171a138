package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/pdb"
	"github.com/schedpolicy/schedpolicy/priorities"
)

var usage = `Explain says where a pod fits and why, and what if you drain, scale or grow.

  explain                                    the embedded sample cluster
  explain -f dump.json                       every unscheduled pod in a dump
  explain -f dump.json -pod shop/web-1       one pod, taken as not yet placed
  explain -f dump.json -drain node-7         a drain, and where the pods go
  explain -f dump.json -apply chart.yaml     whether an install or an upgrade ends well
  explain -f dump.json -each-zone            whether the cluster survives the loss of any zone
  explain -f dump.json -scale deploy/shop/web=40 -grow node-7
                                             how many more such nodes that takes
  explain -f dump.json -together -machines prices.csv
                                             the cheapest nodes for the Pending pods
  explain -f dump.json -consolidate -machines prices.csv
                                             steps to a cheaper fleet

Make a dump with:
  ` + dump.Command + `

Flags:
`

type options struct {
	files                   []string
	maxInput                int64
	now                     time.Time // zero unless given
	json, exitCode, version bool

	pods      []cluster.Key
	namespace string
	workloads []cluster.Workload

	policies []string
	nodes    []string
	rules    pdb.Rules
	script   string
	sandbox  bool
	// These are open-local's, and hold over a scheduler's configuration.
	tuneOpenLocal []func(*priorities.Options)

	together bool
	apply    []string
	scale    []scaling
	delete   []cluster.Workload
	grow     []string

	machines, save string
	consolidate    bool
	maxEvictions   *int
	minSaving      float64

	evict                         []cluster.Key
	drain, fail                   nodeChoice
	remove, force, each, eachZone bool
}

func (o *options) places() bool { return o.together || len(o.apply)+len(o.scale) > 0 }

// changes reports whether the question is what a change would do.
func (o *options) changes() bool {
	return o.places() || len(o.delete) > 0 || o.drain.given() || o.fail.given() || o.eachZone
}

// A usageError is a fault in the command line rather than in the input.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format+" (see explain -h)", args...)}
}

func parseFlags(args []string, help io.Writer) (*options, error) {
	o, flags := &options{maxInput: 4 << 30}, flag.NewFlagSet("explain", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	o.defineInputAndOutput(flags)
	o.defineDecision(flags)
	o.definePlacement(flags)
	o.defineEviction(flags)
	o.defineFleet(flags)
	err := flags.Parse(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(help, usage)
		flags.SetOutput(help)
		flags.PrintDefaults()
		return nil, err
	case err != nil:
		return nil, usageErrorf("%w", err)
	case flags.NArg() > 0:
		return nil, usageErrorf("unexpected argument %q: files go after -f", flags.Arg(0))
	}
	return o, o.checkCombination(flags)
}

func (o *options) defineInputAndOutput(flags *flag.FlagSet) {
	flags.Func("f", "read objects from this YAML or JSON `FILE`, or directory; repeatable; - is standard input", appendTo(&o.files, asIs))
	flags.Func("max-input", "refuse more input than this `SIZE` (default 4Gi)", func(text string) (err error) {
		o.maxInput, err = dump.ParseSize(text)
		return err
	})
	flags.Func("now", "the `TIME` of the dump, such as 2026-01-02T15:04:05Z (default: what its nodes and pods say)", func(text string) error {
		return o.now.UnmarshalText([]byte(text))
	})
	flags.Func("o", "print a `table` or json (default table)", func(text string) error {
		format, err := oneOf("table", "json")(text)
		o.json = format == "json"
		return err
	})
	flags.BoolVar(&o.exitCode, "exit-code", false, "exit with 3 if the verdict is no, and with 4 if it is unknown")
	flags.BoolVar(&o.version, "version", false, "print the version")
}

func (o *options) defineDecision(flags *flag.FlagSet) {
	flags.Func("pod", "a pod to place, as `NS/NAME`; repeatable (default: every unscheduled pod)", eachOf(appendTo(&o.pods, parsePodKey)))
	flags.StringVar(&o.namespace, "n", "", "only the unscheduled pods of this `NAMESPACE`; for -apply, that of manifests which name none")
	flags.Func("workload", "only the unscheduled pods of this `KIND/NS/NAME`; repeatable", eachOf(appendTo(&o.workloads, parseWorkload)))
	flags.Func("policy", "a `LIST` of "+strings.Join(policyNames(), ", ")+"\n(default: the first five, and the storage policies whose objects are present)",
		eachOf(appendTo(&o.policies, oneOf(policyNames()...))))
	flags.Func("nodes", "the `LIST` of candidates (default: all)", eachOf(appendTo(&o.nodes, asIs)))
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
	flags.Func("grow", "with any change: add copies of this `LIST` of nodes as needed", eachOf(appendTo(&o.grow, asIs)))
}

func (o *options) defineEviction(flags *flag.FlagSet) {
	flags.Func("evict", "try evicting this `LIST` of NS/NAME pods, in order", eachOf(appendTo(&o.evict, parsePodKey)))
	flags.Func("drain", "drain these `NODES`; a list, and repeatable", eachOf(appendTo(&o.drain.names, asIs)))
	flags.Func("drain-selector", "drain the nodes that this label `SELECTOR` matches; an empty one matches all", o.drain.setSelector)
	flags.Func("fail", "let these `NODES` die without warning; a list, and repeatable", eachOf(appendTo(&o.fail.names, asIs)))
	flags.Func("fail-selector", "let the nodes die that this label `SELECTOR` matches; an empty one matches all", o.fail.setSelector)
	flags.BoolVar(&o.remove, "remove", false, "delete each drained node once it is empty")
	flags.BoolVar(&o.force, "force", false, "accept the loss of pods that have no controller, and of Jobs")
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
	flags.StringVar(&o.save, "save", "", "write the cluster that results to this `FILE`, as a JSON List")
}

// checkCombination refuses flags that ask two different questions, and those that
// would have no effect.
func (o *options) checkCombination(flags *flag.FlagSet) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for _, question := range []struct {
		flag     string
		excludes []string
	}{
		{"evict", []string{
			"drain", "drain-selector", "fail", "fail-selector", "each-zone", "policy", "nodes", "script", "grow", "pod", "n", "workload", "together", "apply", "scale", "delete",
		}},
		{"consolidate", []string{
			"evict", "drain", "drain-selector", "fail", "fail-selector", "each-zone", "nodes", "grow", "pod", "n", "workload", "together", "apply", "scale", "delete",
		}},
		{"machines", []string{"grow", "evict"}},
		{"save", []string{"each", "each-zone"}},
		{"each", []string{"each-zone"}},
		{"pod", []string{"workload"}},
	} {
		for _, other := range question.excludes {
			if given[question.flag] && given[other] {
				return usageErrorf("-%s and -%s ask different questions: give one", question.flag, other)
			}
		}
	}
	switch {
	case o.remove && !o.drain.given():
		return usageErrorf("-remove needs -drain or -drain-selector")
	case o.each && !o.drain.given() && !o.fail.given():
		return usageErrorf("-each needs -drain, -fail or one of their selectors")
	case (o.each || o.eachZone) && o.drain.given() && o.fail.given():
		return usageErrorf("-each and -each-zone take the nodes of -drain or those of -fail: give one")
	case (given["max-evictions"] || given["min-saving"]) && !o.consolidate || !(o.minSaving >= 0):
		return usageErrorf("-max-evictions and -min-saving need -consolidate, and cannot be negative")
	case o.consolidate:
		return nil
	case o.machines != "" && !o.changes() || o.save != "" && !o.changes() && len(o.evict) == 0:
		return usageErrorf("-machines and -save need -consolidate or a change: -together, -apply, -scale, -delete, -drain or -fail")
	case (len(o.grow) > 0 || o.force) && !o.changes():
		return usageErrorf("-grow and -force need a change: -together, -apply, -scale, -delete, -drain or -fail")
	case o.changes() && !o.together && len(o.pods)+len(o.workloads) > 0:
		return usageErrorf("beside a change, -pod and -workload need -together")
	case o.namespace != "" && o.changes() && len(o.apply) == 0 && !o.together:
		return usageErrorf("beside a change, -n has no effect without -apply or -together")
	default:
		return nil
	}
}
