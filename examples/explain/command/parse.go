package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

// A usageError is a fault in the command line rather than in the input.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// A flagGroup is the flags under one heading of the help text.
type flagGroup struct {
	title  string
	define func(*flag.FlagSet)
}

func (c Command) flagGroups(o *options) []flagGroup {
	groups := []flagGroup{
		{"Input and output", o.defineInputAndOutput}, {"Which pods", o.definePods}, {"Changes to workloads", o.definePlacement},
		{"Drains and outages", o.defineEviction}, {"Prices", o.defineFleet}, {"Policies", o.definePolicies},
	}
	if c.Cluster != nil {
		groups = append(groups, flagGroup{"The connection", c.Cluster.AddFlags})
	}
	return groups
}

func (c Command) newFlags() (*options, *flag.FlagSet) {
	o, flags := &options{maxInput: 4 << 30, format: report.Table}, flag.NewFlagSet(c.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, group := range c.flagGroups(o) {
		group.define(flags)
	}
	for _, name := range append([]string{"f", "with", "now", "max-input", "policy", "nodes", "script"}, clusterFlags...) {
		if f := flags.Lookup(name); f != nil {
			f.Value = recorded{f.Value, func(text string) { o.record(name, text) }}
		}
	}
	for long, short := range longNames {
		flags.Var(flags.Lookup(short).Value, long, "the same as -"+short)
	}
	return o, flags
}

// clusterFlags say which cluster is meant, and who asks. A command without them could act on another.
var clusterFlags = []string{"kubeconfig", "context", "cluster", "server", "user", "as", "as-group", "as-uid"}

// longNames are kubectl's.
var longNames = map[string]string{"filename": "f", "output": "o", "namespace": "n", "all-namespaces": "A"}

// record keeps a flag for the commands that an answer prints. None of these holds a credential.
func (o *options) record(name, text string) {
	if slices.Contains(clusterFlags, name) {
		o.clusterArgs = append(o.clusterArgs, "--"+name, text)
		name = "-" + name
	}
	o.inputArgs = append(o.inputArgs, "-"+name, text)
}

func (c Command) parseFlags(args []string) (*options, error) {
	o, flags := c.newFlags()
	switch err := o.parse(flags, args); {
	case errors.Is(err, flag.ErrHelp):
		c.printUsage()
		return nil, err
	case err != nil:
		return nil, usageErrorf("%w", err)
	}
	return o, o.checkCombination(flags)
}

// parse takes pods and workloads between the flags, as kubectl does.
func (o *options) parse(flags *flag.FlagSet, args []string) error {
	args = withShortFlagsApart(flags, args)
	for {
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return err
		}
		arg := flags.Arg(0)
		args = flags.Args()[1:]
		w, err := parseWorkload(arg)
		switch {
		case nodeName(arg) != arg:
			return fmt.Errorf("say what happens to %s: -drain or -fail", arg)
		case err != nil || shortKinds[w.Kind] == "":
			return fmt.Errorf("unexpected argument %q: files go after -f, and a workload is KIND/NAME", arg)
		case w.Kind == "Pod":
			err = flags.Set("pod", path.Join(w.Namespace, w.Name))
		default:
			err = flags.Set("workload", arg)
		}
		if err != nil {
			return err
		}
	}
}

// withShortFlagsApart turns kubectl's -ojson and -nshop into -o=json and -n=shop. A typing mistake
// such as -node is not read as a namespace.
func withShortFlagsApart(flags *flag.FlagSet, args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		format, isOutput := strings.CutPrefix(arg, "-o")
		isNamespace := strings.HasPrefix(arg, "-n") && !strings.HasPrefix(arg, "-no") && !strings.HasPrefix(arg, "-name") && !strings.Contains(arg, "=")
		if (isOutput && slices.Contains(formats, format) || isNamespace) && flags.Lookup(arg[1:]) == nil {
			args[i] = arg[:2] + "=" + arg[2:]
		}
	}
	return args
}

// qualifyNames gives each name that has no namespace that of -n or of the context, or else "default".
func (o *options) qualifyNames() {
	qualify := func(namespace *string) { *namespace = cmp.Or(*namespace, o.namespace, metav1.NamespaceDefault) }
	for _, keys := range [][]cluster.Key{o.pods, o.evict} {
		for i := range keys {
			qualify(&keys[i].Namespace)
		}
	}
	for _, workloads := range [][]cluster.Workload{o.workloads, o.delete, o.headroom} {
		for i := range workloads {
			qualify(&workloads[i].Namespace)
		}
	}
	for i := range o.scale {
		qualify(&o.scale[i].workload.Namespace)
	}
}

// asksAbout reports whether the question takes in the waiting pods of a namespace.
func (o *options) asksAbout(namespace string) bool {
	return o.allNamespaces || o.namespace == "" || o.namespace == namespace || o.namespaceIsImplied && len(o.workloads) > 0
}

// checkCombination refuses flags that ask two different questions, and those that
// would have no effect.
func (o *options) checkCombination(flags *flag.FlagSet) error {
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) { given[cmp.Or(longNames[f.Name], f.Name)] = true })
	changes := []string{"drain", "drain-selector", "fail", "fail-selector", "each-zone", "grow", "pod", "workload", "together", "apply", "scale", "delete"}
	for _, question := range []struct {
		flag     string
		excludes []string
	}{
		{"share", slices.Concat(changes, []string{"evict", "consolidate", "headroom", "machines", "save", "n", "o", "exit-code"})},
		{"headroom", slices.Concat(changes, []string{"evict", "consolidate", "machines", "save"})},
		{"evict", slices.Concat(changes, []string{"policy", "nodes", "script"})},
		{"consolidate", slices.Concat(changes, []string{"evict", "nodes", "n"})},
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
	case o.share == "-" || o.save == "-":
		return usageErrorf("-share and -save need the name of a file")
	case len(o.headroom) > 1:
		return usageErrorf("-headroom takes one workload")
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
	case o.namespace != "" && o.changes() && !o.places() && len(o.delete) == 0:
		return usageErrorf("-n has no effect on a drain or a failure, which concerns the pods of all namespaces")
	default:
		return nil
	}
}
