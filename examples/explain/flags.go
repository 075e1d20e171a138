package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const usage = `Explain says where a pod fits and why, or what evictions do to their budgets.

  explain                                  the embedded sample cluster
  explain -f dump.json                     every unscheduled pod in a dump
  explain -f dump.json -pod shop/web-1     one pod, taken as not yet placed
  explain -f dump.json -drain node-7       a drain, against the budgets

Make a dump with: ` + dumpCommand + `

Flags:
`

type options struct {
	files    []string
	maxInput resource.QuantityValue
	now      time.Time // zero unless given
	json     bool

	pod      *types.NamespacedName
	policies []string
	nodes    []string

	schedulerStrategy string
	nodeAntiAffinity  string
	script            string

	evict []types.NamespacedName
	drain string
	rules string // empty unless given
}

// A usageError is a fault in the command line rather than in the input.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format+" (see explain -h)", args...)}
}

func parseFlags(args []string, help io.Writer) (*options, error) {
	o := &options{maxInput: resource.QuantityValue{Quantity: resource.MustParse("4Gi")}}
	flags := o.flagSet()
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
	return o, checkCombination(flags)
}

func (o *options) flagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("explain", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("f", "read objects from this YAML or JSON `FILE`; repeatable; - is standard input", func(file string) error {
		o.files = append(o.files, file)
		return nil
	})
	flags.Var(&o.maxInput, "max-input", "refuse more input than this `SIZE`")
	flags.Func("now", "the `TIME` of the dump, such as 2026-01-02T15:04:05Z (default: the present)", func(text string) error {
		return o.now.UnmarshalText([]byte(text))
	})
	flags.Func("o", "print a `table` or json (default table)", func(format string) error {
		o.json = format == "json"
		return oneOf(format, "table", "json")
	})

	flags.Func("pod", "the pod to place, as `NS/NAME` (default: every unscheduled pod)", func(text string) error {
		key, err := parsePodKey(text)
		o.pod = &key
		return err
	})
	flags.Func("policy", "a `LIST` of "+strings.Join(policyNames(), ", ")+"\n(default: node, topologyspread, and the storage policies whose objects are present)", eachOf(func(name string) error {
		o.policies = append(o.policies, name)
		return oneOf(name, policyNames()...)
	}))
	flags.Func("nodes", "the `LIST` of candidates (default: all)", eachOf(func(name string) error {
		o.nodes = append(o.nodes, name)
		return nil
	}))
	flags.StringVar(&o.schedulerStrategy, "scheduler-strategy", "binpack", "open-local's `STRATEGY`: binpack or spread")
	flags.StringVar(&o.nodeAntiAffinity, "enabled-node-anti-affinity", "", "open-local's `LIST` of Type or Type=weight")
	flags.StringVar(&o.script, "script", "", "score with the JavaScript in this `FILE`")

	flags.Func("evict", "try evicting this `LIST` of NS/NAME pods, in order", eachOf(func(text string) error {
		key, err := parsePodKey(text)
		o.evict = append(o.evict, key)
		return err
	}))
	flags.Func("drain", "try evicting the pods of this `NODE`", func(node string) error {
		if o.drain = node; node == "" {
			return errors.New("it needs a node's name")
		}
		return nil
	})
	flags.Func("rules", "judge budgets by these `RULES`: eviction or preemption\n(default: eviction for -evict and -drain, preemption for making room)", func(rules string) error {
		o.rules = rules
		return oneOf(rules, "eviction", "preemption")
	})
	return flags
}

// checkCombination refuses flags that ask two different questions.
func checkCombination(flags *flag.FlagSet) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for _, question := range []string{"evict", "drain"} {
		for _, other := range []string{"drain", "pod", "policy", "nodes", "script"} {
			if given[question] && given[other] && other != question {
				return usageErrorf("-%s and -%s ask different questions: give one", question, other)
			}
		}
	}
	return nil
}

func oneOf(value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%q is not one of %s", value, strings.Join(allowed, ", "))
	}
	return nil
}

// eachOf makes a flag of a comma-separated list.
func eachOf(add func(item string) error) func(string) error {
	return func(list string) error {
		items := strings.Fields(strings.ReplaceAll(list, ",", " "))
		if len(items) == 0 {
			return errors.New("the list is empty")
		}
		for _, item := range items {
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// parsePodKey reads NS/NAME, or NAME in the default namespace.
func parsePodKey(text string) (types.NamespacedName, error) {
	namespace, name, found := strings.Cut(text, "/")
	if !found {
		namespace, name = metav1.NamespaceDefault, text
	}
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		return types.NamespacedName{}, fmt.Errorf("%q is not NS/NAME", text)
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}
