package manual_test

import (
	"os"

	"k8s.io/component-base/cli"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/pdbchecker"
)

// The main function of a scheduler with two of the plugins.
func Example_scheduler() {
	command := app.NewSchedulerCommand(
		app.WithPlugin(indexedinterpodaffinity.Name, indexedinterpodaffinity.New),
		app.WithPlugin(pdbchecker.Name, pdbchecker.New),
	)
	os.Exit(cli.Run(command))
}
