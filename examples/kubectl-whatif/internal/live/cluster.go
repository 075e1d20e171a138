// Package live reads the cluster of the user's kubeconfig. It sends no request but GET.
package live

import (
	"flag"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// A Cluster is chosen by kubectl's flags.
type Cluster struct {
	flags *genericclioptions.ConfigFlags
}

// New returns the cluster of the current context, until flags say otherwise.
func New() *Cluster {
	flags := genericclioptions.NewConfigFlags(true)
	flags.Namespace, flags.CacheDir = nil, nil // The command has its own -n, and nothing is cached.
	return &Cluster{flags}
}

// AddFlags defines --kubeconfig, --context, --as and the others.
func (c *Cluster) AddFlags(flags *flag.FlagSet) {
	kubectl := new(pflag.FlagSet)
	c.flags.AddFlags(kubectl)
	kubectl.VisitAll(func(f *pflag.Flag) { flags.Var(f.Value, f.Name, f.Usage) })
}

// Namespace returns that of the context.
func (c *Cluster) Namespace() (string, error) {
	namespace, _, err := c.flags.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

func (c *Cluster) config() (*rest.Config, error) {
	loader := c.flags.ToRawKubeConfigLoader()
	// kubectl would now try localhost:8080, and report that it is refused.
	if raw, err := loader.RawConfig(); err == nil && len(raw.Clusters) == 0 && *c.flags.APIServer == "" && os.Getenv("KUBERNETES_SERVICE_HOST") == "" {
		return nil, fmt.Errorf("there is no cluster to read: set %s or --kubeconfig, or give a dump with -f", clientcmd.RecommendedConfigPathEnvVar)
	}
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	// The number of lists at once is bounded instead. Warnings would be about APIs that only this program chose.
	config.QPS, config.WarningHandler, config.UserAgent = -1, rest.NoWarnings{}, "kubectl-whatif"
	return config, nil
}
