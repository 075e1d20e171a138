package arbiter

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	policy "github.com/schedpolicy/schedpolicy/arbiter"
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
	// MaxAbandonedRuns caps the cores that scripts stuck in a built-in can keep.
	// The default is one more than Parallelism, so one cannot stop the others.
	MaxAbandonedRuns int `json:"maxAbandonedRuns"`
}

func (a Args) options() (policy.Options, error) {
	if a.MaxAbandonedRuns < 0 {
		return policy.Options{}, fmt.Errorf("%w: maxAbandonedRuns is negative", policy.ErrInvalidOptions)
	}
	options := policy.Options{
		HomeNamespace: cmp.Or(a.HomeNamespace, metav1.NamespaceSystem), ScriptNamespaces: a.ScriptNamespaces,
		Now: time.Now(), MaxMetricAge: a.MaxMetricAge.Duration, EstimateNewPods: a.EstimateNewPods,
		RunTimeout: a.RunTimeout.Duration, CallTimeout: cmp.Or(a.CallTimeout.Duration, 2*time.Second),
		Parallelism: a.Parallelism, Limiter: policy.NewLimiter(cmp.Or(a.MaxAbandonedRuns, max(a.Parallelism, 1)+1)),
	}
	if len(options.ScriptNamespaces) == 0 {
		options.ScriptNamespaces = []string{options.HomeNamespace}
	}
	return options, options.Validate()
}
