package server

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/examples/kube/extender"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// policyOfFlag names the policy without which a flag would have no effect.
var policyOfFlag = map[string]extender.Policy{
	"scheduler-strategy":         extender.Priorities,
	"enabled-node-anti-affinity": extender.Priorities,
	"carina-namespace":           extender.LocalStorage,
	"carina-config-map":          extender.LocalStorage,
	"localstorage-strategy":      extender.LocalStorage,
	"grace-period":               extender.LocalStorage,
	"arbiter-home-namespace":     extender.Arbiter,
	"arbiter-script-namespaces":  extender.Arbiter,
	"arbiter-call-timeout":       extender.Arbiter,
	"arbiter-max-metric-age":     extender.Arbiter,
	"arbiter-disable-sandbox":    extender.Arbiter,
	"arbiter-sandbox-memory":     extender.Arbiter,
	"arbiter-estimate-new-pods":  extender.Arbiter,
}

// ParseFlags reads the command's arguments. For -h it writes the list of flags
// to help, and returns [flag.ErrHelp].
func ParseFlags(args []string, help io.Writer) (Config, error) {
	// With open-local's flags alone, the command filters and scores as its extender does.
	c := Config{Options: extender.Options{Policies: map[extender.Policy]int64{extender.Priorities: 1}}}
	flags := flag.NewFlagSet("extender", flag.ContinueOnError)
	flags.SetOutput(io.Discard)

	var host netip.Addr
	flags.TextVar(&host, "bind-address", netip.AddrFrom4([4]byte{127, 0, 0, 1}), "the `IP` address to listen on")
	port := flags.Uint("port", 23000, "the `port` to listen on")
	flags.StringVar(&c.Kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default $KUBECONFIG, ~/.kube/config, then the pod's service account)")
	flags.StringVar(&c.CertFile, "tls-cert-file", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&c.KeyFile, "tls-private-key-file", "", "the PEM `file` with that certificate's key")
	flags.StringVar(&c.ClientCAFile, "client-ca-file", "", "answer the verbs only for clients with a certificate from a CA in this PEM `file`")
	anonymous := flags.Bool("allow-anonymous", false, "off loopback, answer the verbs for anyone, without --client-ca-file")
	flags.Var(new(klog.Level), "v", "the `level` of logging")
	policyFlags(flags, &c.Options)

	if err := flags.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			flags.SetOutput(help)
			flags.Usage()
		}
		return c, err
	}
	c.Address = net.JoinHostPort(host.String(), strconv.FormatUint(uint64(*port), 10))

	faults := []error{c.validate()}
	if flags.NArg() > 0 {
		faults = append(faults, fmt.Errorf("unexpected argument %q: the command takes flags only", flags.Arg(0)))
	}
	if !host.IsValid() {
		faults = append(faults, errors.New("--bind-address is empty: 0.0.0.0 means every address"))
	} else if !host.IsLoopback() && c.ClientCAFile == "" && !*anonymous {
		faults = append(faults, fmt.Errorf("--bind-address=%s needs --client-ca-file: anyone who reaches the port could read pod and storage facts, "+
			"and spend disruption budgets; if the network keeps others out, pass --allow-anonymous", host))
	}
	if *anonymous && c.ClientCAFile != "" {
		faults = append(faults, errors.New("--allow-anonymous and --client-ca-file exclude each other"))
	}
	for _, problem := range validation.IsInRange(int(*port), 0, 65535) {
		faults = append(faults, fmt.Errorf("--port %s", problem))
	}
	flags.Visit(func(f *flag.Flag) {
		policy, needsOne := policyOfFlag[f.Name]
		if _, chosen := c.Options.Policies[policy]; needsOne && !chosen {
			faults = append(faults, fmt.Errorf("--%s needs %s in --policies", f.Name, policy))
		}
	})
	return c, errors.Join(faults...)
}

func policyFlags(flags *flag.FlagSet, o *extender.Options) {
	flags.Func("policies", "a `list` of NAME or NAME=WEIGHT, from topologyspread, selectorspread, localstorage, priorities, arbiter and pdb (default priorities)", func(list string) (err error) {
		o.Policies, err = parsePolicies(list)
		return err
	})

	flags.Func("scheduler-strategy", "open-local's `strategy`: binpack or spread (default binpack)", func(value string) (err error) {
		o.Priorities.Strategy, err = priorities.ParseStrategy(value)
		return err
	})
	flags.Func("enabled-node-anti-affinity", "open-local's `list` of TYPE or TYPE=WEIGHT, such as MountPoint=8,Device", func(list string) (err error) {
		o.Priorities.AntiAffinityWeights, err = priorities.ParseAntiAffinityWeights(list)
		return err
	})

	flags.Func("carina-namespace", "the `namespace` of Carina's ConfigMap (default kube-system)", namespace(&o.CarinaNamespace))
	flags.StringVar(&o.CarinaConfigMap, "carina-config-map", "", "the `name` of Carina's ConfigMap (default carina-csi-config)")
	flags.StringVar((*string)(&o.LocalStorage.Strategy), "localstorage-strategy", "", "the `strategy` of localstorage: binpack or spreadout (default that of Carina's ConfigMap, or binpack)")
	flags.DurationVar(&o.LocalStorage.GracePeriod, "grace-period", 0, "how long a storage driver may take to report a new volume (default 2m)")

	flags.Func("arbiter-home-namespace", "the `namespace` whose Scores apply to pods in namespaces without any (default kube-system)", namespace(&o.Arbiter.HomeNamespace))
	flags.Func("arbiter-script-namespaces", "the `list` of the only namespaces whose Scores run (default the home namespace)", func(list string) error {
		names := strings.Split(list, ",")
		o.Arbiter.ScriptNamespaces = names
		for i := range names {
			if err := namespace(&names[i])(strings.TrimSpace(names[i])); err != nil {
				return err
			}
		}
		return nil
	})
	flags.DurationVar(&o.Arbiter.CallTimeout, "arbiter-call-timeout", 0, "the most that scripts can delay one pod (default 2s)")
	flags.DurationVar(&o.Arbiter.MaxMetricAge, "arbiter-max-metric-age", 0, "take older metrics as missing (default no limit)")
	flags.BoolVar(&o.Arbiter.EstimateNewPods, "arbiter-estimate-new-pods", false, "add to a node's metrics an estimate for the pods that they do not show yet")
	flags.BoolVar(&o.DisableSandbox, "arbiter-disable-sandbox", false, "run scripts in this process, which one of them can then end")
	flags.Func("arbiter-sandbox-memory", "the `size` of the memory that scripts may use in their worker process (default 256Mi)", func(text string) (err error) {
		o.SandboxMemory, err = dump.ParseSize(text)
		return err
	})
}

func parsePolicies(list string) (map[extender.Policy]int64, error) {
	policies := map[extender.Policy]int64{}
	for entry := range strings.SplitSeq(list, ",") {
		name, text, weighted := strings.Cut(strings.TrimSpace(entry), "=")
		if !weighted {
			text = "1"
		}
		weight, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the weight of %q is not a whole number", name)
		}
		if _, repeated := policies[extender.Policy(name)]; repeated {
			return nil, fmt.Errorf("%q is listed twice", name)
		}
		policies[extender.Policy(name)] = weight
	}
	return policies, nil
}

func namespace(into *string) func(string) error {
	return func(name string) error {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is not the name of a namespace", name)
		}
		*into = name
		return nil
	}
}
