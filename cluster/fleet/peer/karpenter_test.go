package peer

import (
	"context"
	"flag"
	"time"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/options"
	"sigs.k8s.io/karpenter/pkg/test/v1alpha1"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

// A karpenter has its default settings, and one NodePool that allows every machine and any
// number of disruptions. Only its planning is timed, and not the upkeep of its state.
type karpenter struct {
	*cloud
	pool *karpv1.NodePool
	cpu  time.Duration

	// These follow one snapshot.
	reader      *reader
	state       *state.Cluster
	provisioner *provisioning.Provisioner
}

func newKarpenter(ctx context.Context, machines []fleet.Machine) (context.Context, *karpenter) {
	log.SetLogger(logr.Discard())
	settings, flags := new(options.Options), &options.FlagSet{FlagSet: new(flag.FlagSet)}
	settings.AddFlags(flags)
	check(settings.Parse(flags))

	pool := &karpv1.NodePool{ObjectMeta: metav1.ObjectMeta{Name: "all", UID: "all"}}
	pool.Spec.Template.Spec.NodeClassRef = &karpv1.NodeClassReference{Group: v1alpha1.Group, Kind: "TestNodeClass", Name: "all"}
	pool.Spec.Disruption.ConsolidationPolicy = karpv1.ConsolidationPolicyWhenEmptyOrUnderutilized
	pool.Spec.Disruption.ConsolidateAfter = karpv1.MustParseNillableDuration("0s")
	for _, ready := range []string{karpv1.ConditionTypeValidationSucceeded, karpv1.ConditionTypeNodeClassReady} {
		pool.StatusConditions().SetTrue(ready)
	}
	return settings.ToContext(ctx), &karpenter{cloud: newCloud(machines), pool: pool}
}

// Publish drops Karpenter's events.
func (*karpenter) Publish(...events.Event) {}

// Validate skips the 15 seconds after which Karpenter would check a command again.
func (*karpenter) Validate(_ context.Context, command disruption.Command, _ time.Duration) (disruption.Command, error) {
	return command, nil
}

// observe gives Karpenter the snapshot's nodes as its own.
func (k *karpenter) observe(ctx context.Context, snap *cluster.Snapshot) {
	var owned cluster.Objects
	for _, node := range snap.Nodes() {
		node = node.DeepCopy()
		node.Spec.ProviderID, node.Labels = node.Name, labels.Merge(node.Labels, labels.Set{
			karpv1.NodePoolLabelKey: k.pool.Name, karpv1.CapacityTypeLabelKey: karpv1.CapacityTypeOnDemand,
			karpv1.NodeRegisteredLabelKey: "true", karpv1.NodeInitializedLabelKey: "true",
		})
		owned.Nodes = append(owned.Nodes, node)
	}
	k.reader = newReader(snap.With(owned), k.pool)
	k.state = state.NewCluster(clock.RealClock{}, k.reader, k.cloud)
	k.provisioner = provisioning.NewProvisioner(k.reader, k, k.cloud, k.state, clock.RealClock{}, nil, nil)
	for _, node := range owned.Nodes {
		claim := &karpv1.NodeClaim{ObjectMeta: *node.ObjectMeta.DeepCopy(), Spec: karpv1.NodeClaimSpec{NodeClassRef: k.pool.Spec.Template.Spec.NodeClassRef}}
		claim.Status.NodeName, claim.Status.ProviderID, claim.Status.Allocatable = node.Name, node.Name, node.Status.Allocatable
		for _, done := range []string{karpv1.ConditionTypeLaunched, karpv1.ConditionTypeRegistered, karpv1.ConditionTypeInitialized, karpv1.ConditionTypeConsolidatable} {
			claim.StatusConditions().SetTrue(done)
		}
		k.state.UpdateNodeClaim(claim)
		check(k.state.UpdateNode(ctx, node.DeepCopy()))
	}
	for _, pod := range k.reader.objects.Pods {
		check(k.state.UpdatePod(ctx, pod))
	}
}

// buy lets Karpenter launch nodes until the scheduler has placed every pod. Only its first solution is timed.
func (k *karpenter) buy(ctx context.Context, snap *cluster.Snapshot) *cluster.Result {
	autoscaler := func(ctx context.Context, now *cluster.Snapshot, waiting []*v1.Pod) (nodes []cluster.NewNode, _ error) {
		k.observe(ctx, now)
		var pods []*v1.Pod
		for _, pod := range waiting {
			pods = append(pods, pod.DeepCopy())
		}
		spent := cpuOf(func() {
			scheduler := must(k.provisioner.NewScheduler(ctx, pods, k.state.DeepCopyNodes().Active(), nil))
			nodes = k.launch(now, must(scheduler.Solve(ctx, pods)).NewNodeClaims...)
		})
		if k.cpu == 0 {
			k.cpu = spent
		}
		return nodes, nil
	}
	return must(snap.Simulate(ctx, cluster.SimulateOptions{Autoscaler: autoscaler}, cluster.Schedule(snap.PodsOn("")...)))
}

// consolidate carries out commands until there is none. Each pod goes where Karpenter meant it to.
func (k *karpenter) consolidate(ctx context.Context, snap *cluster.Snapshot) (after *cluster.Snapshot, evictions int) {
	for {
		k.observe(ctx, snap)
		var commands []disruption.Command
		if k.cpu += cpuOf(func() { commands = k.nextCommands(ctx) }); len(commands) == 0 {
			return snap, evictions
		}
		var gone, moved cluster.Objects
		move := func(pods []*v1.Pod, node string) {
			for _, pod := range pods {
				pod = new(*snap.Pod(pod.Namespace, pod.Name))
				pod.Spec.NodeName, moved.Pods = node, append(moved.Pods, pod)
			}
		}
		for _, node := range commands[0].Results.ExistingNodes {
			move(node.Pods, node.Name())
		}
		for _, replacement := range commands[0].Replacements {
			node := k.launch(snap, replacement.NodeClaim)[0]
			snap = must(snap.WithNewNodes(node))
			move(replacement.Pods, node.Name)
		}
		snap, evictions = snap.With(moved), evictions+len(moved.Pods)
		for _, candidate := range commands[0].Candidates {
			gone.Nodes, gone.Pods = append(gone.Nodes, snap.Node(candidate.Name())), append(gone.Pods, snap.PodsOn(candidate.Name())...)
		}
		snap = snap.Without(gone)
	}
}

// nextCommands asks the methods in the order of Karpenter's controller.
func (k *karpenter) nextCommands(ctx context.Context) []disruption.Command {
	now, unchecked := clock.RealClock{}, disruption.WithValidator(k)
	queue := disruption.NewQueue(k.reader, k, k.state, now, k.provisioner)
	shared := disruption.MakeConsolidation(now, k.state, k.reader, k.provisioner, k.cloud, k, queue)
	for _, method := range []disruption.Method{
		disruption.NewEmptiness(shared, unchecked), disruption.NewMultiNodeConsolidation(shared, unchecked), disruption.NewSingleNodeConsolidation(shared, unchecked),
	} {
		candidates := must(disruption.GetCandidates(ctx, k.state, k.reader, k, now, k.cloud, method.ShouldDisrupt, method.Class(), queue))
		if len(candidates) == 0 {
			continue
		}
		if commands := must(method.ComputeCommands(ctx, map[string]int{k.pool.Name: len(candidates)}, candidates...)); len(commands) > 0 {
			return commands
		}
	}
	return nil
}
