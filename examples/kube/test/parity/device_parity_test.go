package parity

import (
	"context"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/clustertest"
	"github.com/schedpolicy/schedpolicy/cluster/devicefit"
	_ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"
	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
)

var deviceClusters = flag.String("device-clusters", "500", "how many generated clusters with devices to compare")

func checkDeviceScenarios(t *testing.T, check func(*rapid.T, clustertest.Scenario)) {
	checks := flag.Lookup("rapid.checks").Value
	defer func(usual string) { _ = checks.Set(usual) }(checks.String()) // It was set to that before.
	if err := checks.Set(*deviceClusters); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		s := clustertest.DeviceScenarios().Draw(t, "scenario")
		s.Options = cluster.Options{Policies: upstreamPolicies(), Now: time.Now()}
		check(t, s)
	})
}

func TestDevicesAgreeWithTheDefaultProfile(t *testing.T) {
	ctx := quietContext(t)
	upstream, seen := newDefaultScheduler(ctx, t), deviceReach{}
	checkDeviceScenarios(t, func(t *rapid.T, s clustertest.Scenario) { seen.compare(ctx, t, upstream, s) })
	seen.want(t, "compared", "a device is allocated", "the score ranks nodes", "the attempt fails",
		string(devicefit.ReasonNoDevices), string(devicefit.ReasonInvalidPool), string(devicefit.ReasonClaimUnavailable))
}

// A profile that packs GPUs names their extended resource, and the scores then count devices.
func TestDevicesAgreeWhenResourceScoresCountThem(t *testing.T) {
	const accelerator = "example.com/accelerator"
	countingDevices := func(forBalanceToo bool) config.KubeSchedulerProfile {
		profile, resources := defaultProfileWith(t), []config.ResourceSpec{{Name: "cpu", Weight: 1}, {Name: accelerator, Weight: 1}}
		for _, c := range profile.PluginConfig {
			switch args := c.Args.(type) {
			case *config.NodeResourcesFitArgs:
				args.ScoringStrategy = &config.ScoringStrategy{Type: config.MostAllocated, Resources: resources}
			case *config.NodeResourcesBalancedAllocationArgs:
				if forBalanceToo {
					args.Resources = resources
				}
			}
		}
		return profile
	}
	packing, balancing := countingDevices(false), countingDevices(true)
	ctx, seen := quietContext(t), deviceReach{}
	checkDeviceScenarios(t, func(t *rapid.T, s clustertest.Scenario) {
		if s.Objects.DeviceClasses[0].Spec.ExtendedResourceName == nil {
			return
		}
		// kube-scheduler's BalancedAllocation panics on a selector, so it takes its turn without any.
		profile, balanced := packing, []v1.ResourceName(nil)
		if rapid.Bool().Draw(t, "balanced") {
			profile, balanced = balancing, []v1.ResourceName{v1.ResourceCPU, accelerator}
			for _, class := range s.Objects.DeviceClasses {
				class.Spec.Selectors = nil
			}
		}
		// These scores remember a selector's verdict by the device's name, so each cluster needs a new scheduler.
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		upstream, err := newIdleScheduler(ctx, scheduler.WithParallelism(1), scheduler.WithProfiles(profile))
		if err != nil {
			t.Fatal(err)
		}
		s.Options.NodeFit = nodefit.Options{
			ScoringStrategy:   nodefit.ScoringStrategy{Type: nodefit.MostAllocated, Resources: []nodefit.ResourceWeight{{Name: v1.ResourceCPU}, {Name: accelerator}}},
			BalancedResources: balanced,
		}
		seen.compare(ctx, t, upstream, s)
	})
	seen.want(t, "compared", "a device is allocated")
}

// A deviceReach counts the scenarios in which each thing happened.
type deviceReach map[string]int

func (r deviceReach) want(t *testing.T, things ...string) {
	for _, thing := range slices.Sorted(maps.Keys(r)) {
		t.Logf("%6d: %s", r[thing], thing)
	}
	for _, thing := range things {
		if r[thing] == 0 && !t.Failed() {
			t.Errorf("in no scenario: %s", thing)
		}
	}
}

func (r deviceReach) compare(ctx context.Context, t fataler, upstream *idleScheduler, s clustertest.Scenario) {
	if departs(upstream, s) {
		r["left out as a departure"]++
		return
	}
	upstream.load(ctx, t, s.Objects)
	nodes, err := upstream.snapshot.List()
	if err != nil {
		t.Fatal(err)
	}
	snap, state, happened := cluster.NewSnapshot(s.Objects), framework.NewCycleState(), map[string]bool{"compared": true}
	statuses := filterAll(ctx, upstream.Profiles[s.Pod.Spec.SchedulerName], state, s.Pod, nodes)
	if failed := slices.DeleteFunc(slices.Clone(statuses), func(s *fwk.Status) bool { return s.Code() != fwk.Error }); len(failed) > 0 {
		happened["the attempt fails"] = wantTheSameFailure(ctx, t, upstream, snap, s, failed)
	} else {
		a := wantSchedulersAnswer(ctx, t, upstream, snap, s)
		for _, refusal := range a.Refusals {
			if words := refusal.Messages[0]; refusal.Plugin == names.DynamicResources && !strings.ContainsAny(words, `"/:`) {
				happened[words] = true
			}
		}
		happened["a device is allocated"] = wantTheSameDevices(t, s, a.Feasible, state)
		happened["the score ranks nodes"] = slices.ContainsFunc(a.Feasible, func(node string) bool {
			return a.Scores[node][names.DynamicResources] != a.Scores[a.Feasible[0]][names.DynamicResources]
		})
	}
	for thing, did := range happened {
		if did {
			r[thing]++
		}
	}
}

// wantTheSameFailure reports whether the errors end the attempt. They do not if the pod's nominated node fits.
func wantTheSameFailure(ctx context.Context, t fataler, upstream *idleScheduler, snap *cluster.Snapshot, s clustertest.Scenario, failed []*fwk.Status) bool {
	chosen, err := upstream.schedule(ctx, s.Pod)
	got, best := ourAnswer(ctx, t, snap, s)
	if best != chosen {
		t.Fatal("we choose ", best, ", and kube-scheduler ", chosen, err, s.GoString())
	}
	// Which node's error is reported is a matter of chance, and the hint after a missing key is our own.
	same := func(status *fwk.Status) bool {
		words, _, _ := strings.Cut(status.Message(), ". consider using")
		return strings.HasPrefix(got.Summary, words)
	}
	if err != nil && !slices.ContainsFunc(failed, same) {
		t.Fatal("we say ", got.Summary, ", and kube-scheduler ", failed, s.GoString())
	}
	return err != nil
}

// wantTheSameDevices compares whole allocations, and reports whether there were any.
func wantTheSameDevices(t fataler, s clustertest.Scenario, nodes []string, state fwk.CycleState) (some bool) {
	o := s.Objects
	eval, err := devicefit.NewSnapshot(devicefit.Objects{
		Nodes: o.Nodes, DeviceClasses: o.DeviceClasses, ResourceSlices: o.ResourceSlices, ResourceClaims: o.ResourceClaims,
		DeviceTaintRules: o.DeviceTaintRules, ResourceClaimTemplates: o.ResourceClaimTemplates,
	}).Evaluate(s.Pod, devicefit.Options{Now: s.Options.Now})
	keep := func(list []resourcev1.AllocationResult, a *resourcev1.AllocationResult) []resourcev1.AllocationResult {
		if a = a.DeepCopy(); len(a.Devices.Results) == 0 || a.Devices.Results[0].Pool == "retired" { // That pool's were allocated before.
			return list
		}
		for i := range a.Devices.Results {
			if id := a.Devices.Results[i].ShareID; id != nil {
				*id = types.UID("random")
			}
		}
		return append(list, *a)
	}
	for _, node := range nodes {
		var claims []*resourcev1.ResourceClaim
		if err == nil {
			claims, err = eval.Reserve(node)
		}
		if err != nil {
			t.Fatal(err, s.GoString())
		}
		var got, want []resourcev1.AllocationResult
		for _, claim := range claims {
			got = keep(got, claim.Status.Allocation)
		}
		for _, a := range allocationsOn(state, node) {
			want = keep(want, &a)
		}
		if !equality.Semantic.DeepEqual(got, want) {
			t.Fatal(node, ": -kube-scheduler +ours:\n", cmp.Diff(want, got, cmpopts.EquateEmpty()), s.GoString())
		}
		some = some || len(want) > 0
	}
	return some
}

func TestDeclaredFeaturesAgree(t *testing.T) {
	ctx := quietContext(t)
	upstream, refused := newDefaultScheduler(ctx, t), 0
	checkDeviceScenarios(t, func(t *rapid.T, s clustertest.Scenario) {
		for _, node := range s.Objects.Nodes {
			node.Status.DeclaredFeatures = slices.Sorted(slices.Values(drawSome(t, "features",
				"RestartAllContainersOnContainerExits", "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions")))
		}
		switch c := &s.Pod.Spec.Containers[0]; pick(t, "feature", "restart", "namespaces", "mount") {
		case "restart":
			c.RestartPolicyRules = []v1.ContainerRestartRule{{Action: v1.ContainerRestartRuleActionRestartAllContainers}}
		case "namespaces":
			s.Pod.Spec.HostNetwork, s.Pod.Spec.HostUsers, c.Ports = true, new(rapid.Bool().Draw(t, "host users")), nil
		default:
			c.VolumeMounts = append(c.VolumeMounts, v1.VolumeMount{Name: "data", BindMountOptions: []string{"noexec"}})
		}
		deviceReach{}.compare(ctx, t, upstream, s)
		if got, _ := ourAnswer(ctx, t, cluster.NewSnapshot(s.Objects), s); strings.Contains(got.Summary, string(nodefit.ReasonFeatures)) {
			refused++
		}
	})
	if refused == 0 {
		t.Error("no node was refused for its features")
	}
}
