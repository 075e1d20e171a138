// Scheduler is kube-scheduler with this module's plugins registered. It takes
// kube-scheduler's flags, and its configuration says which plugins run.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // the metrics that kube-scheduler has
	_ "k8s.io/component-base/metrics/prometheus/version"
	"k8s.io/kubernetes/cmd/kube-scheduler/app"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin"
)

func main() {
	os.Exit(cli.Run(app.NewSchedulerCommand(plugin.Register)))
}
