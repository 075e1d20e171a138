// Scheduler is kube-scheduler with this module's plugins registered. It takes
// kube-scheduler's flags, and its configuration says which plugins run. On an
// older cluster it turns off the features whose APIs are missing.
package main

import (
	"os"

	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/logs/json/register"          // --logging-format=json
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // the metrics that kube-scheduler has
	_ "k8s.io/component-base/metrics/prometheus/version"

	"github.com/schedpolicy/schedpolicy/examples/kube/internal/preflight"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin"
)

func main() {
	os.Exit(cli.Run(preflight.NewSchedulerCommand(plugin.Register)))
}
