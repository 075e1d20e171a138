package arbiter

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policy "github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/internal/guard"
)

// Args are the plugin's settings. Those that the library's Options also have
// mean the same.
type Args struct {
	metav1.TypeMeta `json:",inline"`
	// HomeNamespace is kube-system by default.
	HomeNamespace string `json:"homeNamespace"`
	// ScriptNamespaces are the only ones whose Scores run; by default the home
	// namespace. A script can end the scheduler's process.
	ScriptNamespaces []string `json:"scriptNamespaces"`
	// Normalize stretches the scores so that the best node gets 100.
	Normalize bool `json:"normalize"`

	MaxMetricAge    metav1.Duration `json:"maxMetricAge"`
	EstimateNewPods bool            `json:"estimateNewPods"`

	// RunTimeout is 1s by default.
	RunTimeout metav1.Duration `json:"runTimeout"`
	// CallTimeout is the most that scripts can delay one pod; 2s by default.
	CallTimeout metav1.Duration `json:"callTimeout"`
	// Parallelism is 1 by default.
	Parallelism int `json:"parallelism"`
}

func (a Args) options() (policy.Options, error) {
	return guard.Scripts(policy.Options{
		HomeNamespace: a.HomeNamespace, ScriptNamespaces: a.ScriptNamespaces,
		MaxMetricAge: a.MaxMetricAge.Duration, EstimateNewPods: a.EstimateNewPods,
		RunTimeout: a.RunTimeout.Duration, CallTimeout: a.CallTimeout.Duration, Parallelism: a.Parallelism,
	})
}
