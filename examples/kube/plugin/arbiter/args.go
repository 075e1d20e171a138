package arbiter

import (
	"context"

	"k8s.io/apimachinery/pkg/api/resource"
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
	// namespace.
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

	// DisableSandbox runs the scripts in the scheduler's own process, which they can then
	// crash.
	DisableSandbox bool `json:"disableSandbox"`
	// SandboxMemory is what the scripts may use in their worker; 256Mi by default.
	SandboxMemory resource.Quantity `json:"sandboxMemory"`
}

func (a Args) options(ctx context.Context) (policy.Options, error) {
	options, err := guard.Scripts(policy.Options{
		HomeNamespace: a.HomeNamespace, ScriptNamespaces: a.ScriptNamespaces,
		MaxMetricAge: a.MaxMetricAge.Duration, EstimateNewPods: a.EstimateNewPods,
		RunTimeout: a.RunTimeout.Duration, CallTimeout: a.CallTimeout.Duration, Parallelism: a.Parallelism,
	})
	if err != nil {
		return options, err
	}
	return guard.Sandbox{Disabled: a.DisableSandbox, MemoryLimit: a.SandboxMemory.Value()}.Equip(ctx, options)
}
