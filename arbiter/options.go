package arbiter

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/schedpolicy/schedpolicy/internal/errs"
)

// The errors of [Snapshot.Evaluate] wrap one of these.
var (
	// ErrInvalidPod means a nil pod.
	ErrInvalidPod = errs.ErrInvalidPod
	// ErrInvalidOptions means that [Options.Validate] fails.
	ErrInvalidOptions = errs.ErrInvalidOptions
)

const (
	defaultRunTimeout  = time.Second
	defaultCallTimeout = 10 * time.Second
)

// Options choose and bound the scripts. The zero value chooses them as Arbiter does,
// but runs no Score: that takes a Sandbox, or TrustScores.
type Options struct {
	// HomeNamespace is where the scheduler runs; kube-system if empty. A pod gets
	// the Scores of the first namespace that has any: its own, the home
	// namespace, kube-system. If none of those is enabled, it gets the one that
	// the home namespace's Scheduler names.
	HomeNamespace string
	// ScriptNamespaces, unless empty, are the only namespaces whose Scores count.
	// The others' are never compiled or run.
	ScriptNamespaces []string
	// Scripts, unless empty, run in place of the snapshot's Scores. They are your
	// own, so without a Sandbox they run in this process.
	Scripts []*Script

	// Now is the time that scripts see; the Unix epoch if zero.
	Now time.Time
	// MaxMetricAge, unless zero, makes a metric whose newest sample is older read
	// as one with no records. It needs Now.
	MaxMetricAge time.Duration
	// EstimateNewPods adds to a node's average CPU and memory the
	// [DefaultPodMetric] of each of its pods that has not started, or started
	// after the newest sample. It applies to "cpu" in unit "m", to "mem" and
	// "memory" in unit "byte", and to the defaults.
	//
	// The defaults gain only the pods that have not started. A metric with one of those
	// names and another unit gets a [Diagnostic] instead.
	EstimateNewPods bool

	// RunTimeout bounds one script on one node; 1 second if zero.
	RunTimeout time.Duration
	// CallTimeout bounds one call of Score or Explain; 10 seconds if zero.
	CallTimeout time.Duration
	// Sandbox, unless nil, runs the scripts in a worker process, where none can
	// harm this one. Package sandbox makes one.
	Sandbox *Sandbox
	// TrustScores lets the snapshot's Scores run in this process if there is no Sandbox.
	// Whoever may write a Score can then crash the program. With neither, each Score fails
	// with [ErrUntrusted], and is not even compiled.
	TrustScores bool
	// Limiter, unless nil, caps the runs that outlive their deadline in this
	// process. A program that scores again and again without a Sandbox should keep
	// one, and pass it every time. With a Sandbox it is not used.
	Limiter *Limiter
	// Memo, unless nil, remembers results, so that a script runs only where
	// something that it reads has changed. It changes no result.
	Memo *Memo
	// Parallelism is the number of nodes scored at once; 1 if zero. It changes no
	// result.
	Parallelism int

	// Log, unless nil, gets what scripts write to the console. It is called on
	// the caller's goroutine once all scripts have run, by script and then by node.
	Log func(script, node, line string)
	// Debug runs [DebugLogic] ahead of each script.
	Debug bool
}

// Validate reports every fault in the options, as [Snapshot.Evaluate] would.
func (o Options) Validate() error {
	var faults field.ErrorList
	notNegative := func(name string, negative bool, value any) {
		if negative {
			faults = append(faults, field.Invalid(field.NewPath(name), fmt.Sprint(value), "must not be negative"))
		}
	}
	notNegative("maxMetricAge", o.MaxMetricAge < 0, o.MaxMetricAge)
	notNegative("runTimeout", o.RunTimeout < 0, o.RunTimeout)
	notNegative("callTimeout", o.CallTimeout < 0, o.CallTimeout)
	notNegative("parallelism", o.Parallelism < 0, o.Parallelism)
	if o.MaxMetricAge > 0 && o.Now.IsZero() {
		faults = append(faults, field.Required(field.NewPath("now"), "maxMetricAge is judged against it"))
	}
	if o.Sandbox != nil && o.Sandbox.runner() == nil {
		faults = append(faults, field.Required(field.NewPath("sandbox"), "it must come from sandbox.New"))
	}
	for i, script := range o.Scripts {
		path := field.NewPath("scripts").Index(i)
		if script == nil || script.code == nil {
			faults = append(faults, field.Required(path, "it must come from Compile"))
		} else if script.weight <= 0 {
			faults = append(faults, field.Invalid(path.Child("weight"), script.weight, "must be positive"))
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("%w: %w", ErrInvalidOptions, faults.ToAggregate())
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.HomeNamespace = cmp.Or(o.HomeNamespace, metav1.NamespaceSystem)
	o.Scripts = slices.Clone(o.Scripts)
	o.RunTimeout = cmp.Or(o.RunTimeout, defaultRunTimeout)
	o.CallTimeout = cmp.Or(o.CallTimeout, defaultCallTimeout)
	o.Parallelism = cmp.Or(o.Parallelism, 1)
	if o.Now.IsZero() {
		o.Now = time.Unix(0, 0)
	}
	return o
}

func (o Options) allows(namespace string) bool {
	return len(o.ScriptNamespaces) == 0 || slices.Contains(o.ScriptNamespaces, namespace)
}

func (o *Options) mayRun() bool { return o.Sandbox != nil || o.TrustScores || len(o.Scripts) > 0 }
