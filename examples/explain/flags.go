package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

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
  explain -f dump.json -apply chart.yaml     whether an install fits
  explain -f dump.json -scale deploy/shop/web=40 -grow node-7
                                             how many more such nodes that takes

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
	grow     []string

	evict         []cluster.Key
	drain         []string
	drainSelector labels.Selector
	remove, each  bool
}

func (o *options) drains() bool { return len(o.drain) > 0 || o.drainSelector != nil }
func (o *options) places() bool { return o.together || len(o.apply)+len(o.scale) > 0 }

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
	flags.Func("now", "the `TIME` of the dump, such as 2026-01-02T15:04:05Z (default: the present)", func(text string) error {
		return o.now.UnmarshalText([]byte(text))
	})
	flags.Func("o", "print a `table` or json (default table)", func(text string) error {
		format, err := oneOf("table", "json")(text)
		o.json = format == "json"
		return err
	})
	flags.BoolVar(&o.exitCode, "exit-code", false, "exit with 3 if a pod has no node, an eviction is refused, or a drain does not end well")
	flags.BoolVar(&o.version, "version", false, "print the version")
}

func (o *options) defineDecision(flags *flag.FlagSet) {
	flags.Func("pod", "a pod to place, as `NS/NAME`; repeatable (default: every unscheduled pod)", eachOf(appendTo(&o.pods, parsePodKey)))
	flags.StringVar(&o.namespace, "n", "", "only the unscheduled pods of this `NAMESPACE`; for -apply, that of manifests which name none")
	flags.Func("workload", "only the unscheduled pods of this `KIND/NS/NAME`; repeatable", eachOf(appendTo(&o.workloads, parseWorkload)))
	flags.Func("policy", "a `LIST` of "+strings.Join(policyNames(), ", ")+"\n(default: the first four, and the storage policies whose objects are present)",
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
	flags.Func("apply", "add the manifests in this `FILE`, and place the pods that their workloads lack; repeatable", appendTo(&o.apply, asIs))
	flags.Func("scale", "place the pods that a workload would lack at `KIND/NS/NAME=N` replicas; repeatable", eachOf(appendTo(&o.scale, parseScaling)))
	flags.Func("grow", "with -together, -apply, -scale or -drain: add copies of this `LIST` of nodes as needed", eachOf(appendTo(&o.grow, asIs)))
}

func (o *options) defineEviction(flags *flag.FlagSet) {
	flags.Func("evict", "try evicting this `LIST` of NS/NAME pods, in order", eachOf(appendTo(&o.evict, parsePodKey)))
	flags.Func("drain", "drain these `NODES`; a list, and repeatable", eachOf(appendTo(&o.drain, asIs)))
	flags.Func("drain-selector", "drain the nodes that this label `SELECTOR` matches; an empty one matches all", func(text string) (err error) {
		if o.drainSelector != nil {
			return errors.New("give one selector, with commas between its terms")
		}
		o.drainSelector, err = labels.Parse(text)
		return err
	})
	flags.BoolVar(&o.remove, "remove", false, "delete the drained nodes, in place of cordoning them")
	flags.BoolVar(&o.each, "each", false, "judge the drain of each node on its own")
	flags.Func("rules", "judge budgets by these `RULES`: eviction or preemption\n(default: eviction for -evict and -drain, preemption for making room)", func(text string) error {
		rules, err := oneOf("eviction", "preemption")(text)
		o.rules = pdb.Rules(rules)
		return err
	})
}

// checkCombination refuses flags that ask two different questions, and those that
// would have no effect.
func (o *options) checkCombination(flags *flag.FlagSet) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	aboutPods := []string{"pod", "n", "workload", "together", "apply", "scale"}
	for _, question := range []struct {
		flag     string
		excludes []string
	}{
		{"evict", append([]string{"drain", "drain-selector", "policy", "nodes", "script", "grow"}, aboutPods...)},
		{"drain", aboutPods},
		{"drain-selector", aboutPods},
		{"pod", []string{"workload"}},
	} {
		for _, other := range question.excludes {
			if given[question.flag] && given[other] {
				return usageErrorf("-%s and -%s ask different questions: give one", question.flag, other)
			}
		}
	}
	switch {
	case (o.remove || o.each) && !o.drains():
		return usageErrorf("-remove and -each need -drain or -drain-selector")
	case len(o.grow) > 0 && !o.places() && !o.drains():
		return usageErrorf("-grow needs -together, -apply, -scale or -drain")
	case o.places() && !o.together && len(o.pods)+len(o.workloads) > 0:
		return usageErrorf("beside -apply or -scale, -pod and -workload need -together")
	case o.namespace != "" && len(o.scale) > 0 && len(o.apply) == 0 && !o.together:
		return usageErrorf("-scale names its own namespace, so -n has no effect")
	default:
		return nil
	}
}
