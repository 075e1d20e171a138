package command

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/arbiter"
	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

//go:embed sample/*.yaml
var sample embed.FS

// sampleTime is the present of the embedded sample.
var sampleTime = time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)

// An input is all that was read, ready to be asked.
type input struct {
	Command
	reader *dump.Reader
	// With neither, the input is files.
	isSample, isLive bool
	objects          cluster.Objects
	snapshot         *cluster.Snapshot
	options          cluster.Options
	// manifests are those of -apply.
	manifests cluster.Objects
	// running names the policies that run.
	running []string
	// sandbox is nil unless scripts run in one.
	sandbox *arbiter.Sandbox
}

func (in *input) load(ctx context.Context, o *options, out *printer) (err error) {
	in.reader = &dump.Reader{Kinds: []dump.Kind{{Group: nodePools.Group, Name: nodePools.Kind}}}
	var present time.Time
	switch {
	case len(o.files) > 0:
	case in.Cluster != nil:
		in.isLive = true
		present, err = in.readLive(ctx, o, out)
	default:
		in.isSample, present = true, sampleTime
		if len(o.apply)+len(o.with) > 0 || o.machines != "" || o.exitCode || o.share != "" {
			out.warn("this answer is about the sample cluster: give your own with -f")
		}
		err = in.reader.ReadFS(ctx, "the sample", sample)
	}
	if o.qualifyNames(); err != nil {
		return err
	}
	in.reader.MaxBytes = o.maxInput
	in.reader.Progress = func(bytes int64, objects int) {
		out.progress.show("reading: %d MiB, %d objects", int(bytes>>20), objects)
	}
	if err := readFiles(ctx, in.reader, slices.Concat(o.files, o.with), in.Stdin); err != nil {
		return err
	}
	applied := in.reader.Overlay()
	applied.Namespace = o.namespace
	if err := readFiles(ctx, applied, o.apply, in.Stdin); err != nil {
		return err
	}
	if err := checkApplied(applied, o); err != nil {
		return err
	}
	in.options, err = in.reader.Options()
	if err != nil {
		return err
	}
	for _, warning := range slices.Concat(in.reader.Warnings(), applied.Warnings()) {
		out.warn(warning)
	}
	in.options.Nodes, in.options.BudgetRules = o.nodes, o.rules
	in.objects, in.manifests = new(cluster.Snapshot).Admit(in.reader.Objects()), applied.Objects()
	in.options.Now = cmp.Or(o.now, present, timeOf(&in.objects), time.Now())
	if err := in.weighRefusals(o); err != nil {
		return err
	}
	in.options.InputFindings = append(in.options.InputFindings, in.doubtNamespaces(o)...)
	in.snapshot = cluster.NewSnapshot(in.objects)
	for _, name := range o.nodes {
		if in.snapshot.Node(name) == nil {
			out.warn("-nodes: " + in.lacksOne("node", name, namesOf(in.objects.Nodes)).Error())
		}
	}
	return in.choosePolicies(ctx, o)
}

// inputFindings returns what every answer starts with.
func (in *input) inputFindings() []verdict.Finding {
	return slices.Concat(in.snapshot.Doubts().Findings, in.options.InputFindings)
}

// timeOf estimates when a dump was made, and never later than that. By the present time, the
// dump's storage reports would seem old enough to include every new volume. It returns zero if the
// dump has none of the times that a live cluster keeps renewing.
func timeOf(dumped *cluster.Objects) (latest time.Time) {
	see := func(t metav1.Time) {
		if t.After(latest) {
			latest = t.Time
		}
	}
	for _, node := range dumped.Nodes {
		for _, condition := range node.Status.Conditions {
			see(condition.LastHeartbeatTime)
		}
	}
	for _, report := range dumped.NodeStorageResources {
		see(report.Status.SyncTime)
	}
	for _, report := range dumped.CSIStorageCapacities {
		for _, fields := range report.ManagedFields {
			see(ptr.Deref(fields.Time, metav1.Time{}))
		}
	}
	if latest.IsZero() {
		return latest
	}
	for _, pod := range dumped.Pods {
		see(pod.CreationTimestamp)
	}
	return latest
}

// readFiles reads the files that a flag names.
func readFiles(ctx context.Context, r *dump.Reader, names []string, stdin io.Reader) error {
	for _, name := range names {
		var err error
		if name == "-" {
			err = r.Read(ctx, "standard input", stdin)
		} else {
			err = r.ReadPath(ctx, name)
		}
		if errors.Is(err, dump.ErrTooLarge) {
			return fmt.Errorf("%w; raise the limit with -max-input", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
