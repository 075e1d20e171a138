// Package preflight checks, before kube-scheduler starts, that it can work on the
// cluster. Left to itself it waits for ever, both for an API that an older server
// does not have and for a lease that it may not read.
package preflight

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	componentconfig "k8s.io/component-base/config"
	"k8s.io/component-base/version/verflag"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"
	"k8s.io/kubernetes/cmd/kube-scheduler/app/options"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/latest"
	"k8s.io/kubernetes/pkg/scheduler/framework/runtime"
)

const requestTimeout = 30 * time.Second

// NewSchedulerCommand is kube-scheduler's command, with the checks ahead of it.
func NewSchedulerCommand(plugins app.Option) *cobra.Command {
	var turnedOff []feature
	// kube-scheduler calls its options once it has applied the flags for logging.
	logTurnedOff := func(runtime.Registry) error {
		for _, f := range turnedOff {
			klog.InfoS("Turned off a feature whose API the cluster does not serve", "feature", f.gate, "api", f.api())
		}
		return nil
	}
	command := app.NewSchedulerCommand(plugins, logTurnedOff)
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		// Neither --version nor --write-config-to needs a cluster.
		verflag.PrintAndExitIfRequested()
		if !command.Flags().Changed("write-config-to") {
			turnedOff, err = check(command.Context(), command.Flags())
		}
		return err
	}
	return command
}

func check(ctx context.Context, flags *pflag.FlagSet) (turnedOff []feature, err error) {
	configuration, err := readConfiguration(flags)
	if err != nil {
		return nil, err
	}
	access, err := clientcmd.BuildConfigFromFlags(flags.Lookup("master").Value.String(), configuration.ClientConnection.Kubeconfig)
	if err != nil {
		return nil, err
	}
	access.Timeout = requestTimeout
	client, err := kubernetes.NewForConfig(access)
	if err != nil {
		return nil, err
	}
	turnedOff, err = fitFeatures(client.Discovery(), flags)
	if err != nil {
		return nil, err
	}
	return turnedOff, checkLease(ctx, client, configuration.LeaderElection)
}

// readConfiguration finds the cluster and the lease as kube-scheduler will: from
// --config or else --kubeconfig, and with the flags for leader election on top.
func readConfiguration(flags *pflag.FlagSet) (*config.KubeSchedulerConfiguration, error) {
	configuration, err := latest.Default()
	if file := flags.Lookup("config").Value.String(); file != "" {
		configuration, err = options.LoadConfigFromFile(klog.Background(), file)
	} else if err == nil {
		configuration.ClientConnection.Kubeconfig = flags.Lookup("kubeconfig").Value.String()
	}
	if err != nil {
		return nil, err
	}
	election := &configuration.LeaderElection
	flags.Visit(func(flag *pflag.Flag) {
		switch value := flag.Value.String(); flag.Name {
		case "leader-elect":
			election.LeaderElect = value == "true"
		case "leader-elect-resource-name":
			election.ResourceName = value
		case "leader-elect-resource-namespace":
			election.ResourceNamespace = value
		}
	})
	return configuration, nil
}

// checkLease fails only if the lease is forbidden. Leader election copes with the rest.
func checkLease(ctx context.Context, client kubernetes.Interface, election componentconfig.LeaderElectionConfiguration) error {
	if !election.LeaderElect {
		return nil
	}
	_, err := client.CoordinationV1().Leases(election.ResourceNamespace).Get(ctx, election.ResourceName, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("the scheduler could never lead; allow it to get and update its lease: %w", err)
	}
	return nil
}
