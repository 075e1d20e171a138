package parity

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	configv1 "k8s.io/kube-scheduler/config/v1"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/scheme"
	"k8s.io/kubernetes/pkg/scheduler/apis/config/validation"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// Each side reads the same document with its own loader and its own defaults.
func TestClusterAgreesUnderConfigurations(t *testing.T) {
	quiet, reached := quietContext(t), newReach()
	rapid.Check(t, func(t *rapid.T) {
		ctx, stopScheduler := context.WithCancel(quiet)
		defer stopScheduler()
		s, c := drawClusterScenario(t), drawConfiguration(t)
		s.Pod.Spec.SchedulerName = *pick(t, "profile", c.Profiles...).SchedulerName
		document, err := json.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%s", document)
		upstream := newConfiguredScheduler(ctx, t, document)
		s.Options, err = cluster.ParseConfiguration(document)
		if err != nil {
			t.Fatal(err)
		}
		s.Options.Policies = upstreamPolicies()
		reached.compare(ctx, t, upstream, cluster.NewSnapshot(s.Objects), s)
	})
	reached.wantEveryPlugin(t)
}

func newConfiguredScheduler(ctx context.Context, t fataler, document []byte) *idleScheduler {
	decoded, _, err := scheme.Codecs.UniversalDecoder().Decode(document, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := decoded.(*config.KubeSchedulerConfiguration)
	if err := validation.ValidateKubeSchedulerConfiguration(c); err != nil {
		t.Fatal(err)
	}
	s, err := newIdleScheduler(ctx, scheduler.WithParallelism(1), scheduler.WithProfiles(c.Profiles...), scheduler.WithExtenders(c.Extenders...))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const gpuResource v1.ResourceName = "example.com/gpu"

func drawConfiguration(t *rapid.T) configv1.KubeSchedulerConfiguration {
	c := configv1.KubeSchedulerConfiguration{TypeMeta: metav1.TypeMeta{APIVersion: configv1.SchemeGroupVersion.String(), Kind: "KubeSchedulerConfiguration"}}
	if rarely(t, "extenders") {
		// Without an address or verbs, an extender is never called.
		for _, name := range drawSome(t, "managed", gpuResource, fpgaResource) {
			managed := configv1.ExtenderManagedResource{Name: string(name), IgnoredByScheduler: !rarely(t, "still checked")}
			c.Extenders = append(c.Extenders, configv1.Extender{ManagedResources: []configv1.ExtenderManagedResource{managed}})
		}
	}
	for _, name := range []string{v1.DefaultSchedulerName, "other"}[:pick(t, "profiles", 1, 1, 1, 2)] {
		profile := configv1.KubeSchedulerProfile{SchedulerName: &name, Plugins: drawPlugins(t)}
		configure := func(plugin string, wanted bool, draw func(*rapid.T) runtime.Object) {
			if wanted {
				profile.PluginConfig = append(profile.PluginConfig, configv1.PluginConfig{Name: plugin, Args: runtime.RawExtension{Object: draw(t)}})
			}
		}
		// kube-scheduler puts the extenders' resources into these args, and needs them to exist.
		configure(names.NodeResourcesFit, len(c.Extenders) > 0 || !rarely(t, "no fit args"), drawFitArgs)
		configure(names.NodeResourcesBalancedAllocation, rapid.Bool().Draw(t, "balance args"), drawBalanceArgs)
		configure(names.NodeAffinity, rarely(t, "node affinity args"), drawNodeAffinityArgs)
		configure(names.InterPodAffinity, rapid.Bool().Draw(t, "pod affinity args"), drawPodAffinityArgs)
		configure(names.PodTopologySpread, rapid.Bool().Draw(t, "spread args"), drawSpreadArgs)
		configure(names.VolumeBinding, rapid.Bool().Draw(t, "binding args"), drawBindingArgs)
		c.Profiles = append(c.Profiles, profile)
	}
	return c
}

// drawSome draws up to four of the values, in any order.
func drawSome[T comparable](t *rapid.T, label string, values ...T) []T {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(values), 0, min(4, len(values)), rapid.ID).Draw(t, label)
}

func drawResourceSpecs(t *rapid.T, weights ...int64) (specs []configv1.ResourceSpec) {
	for _, name := range drawSome(t, "resources",
		v1.ResourceCPU, v1.ResourceMemory, gpuResource, v1.ResourceEphemeralStorage, fpgaResource, "hugepages-2Mi", v1.ResourcePods, "unknown",
	) {
		specs = append(specs, configv1.ResourceSpec{Name: string(name), Weight: pick(t, "weight", weights...)})
	}
	return specs
}

func drawShape(t *rapid.T) (shape []configv1.UtilizationShapePoint) {
	utilizations := rapid.SliceOfNDistinct(rapid.Int32Range(0, 100), 1, 4, rapid.ID).Draw(t, "utilizations")
	for _, utilization := range slices.Sorted(slices.Values(utilizations)) {
		shape = append(shape, configv1.UtilizationShapePoint{Utilization: utilization, Score: rapid.Int32Range(0, 10).Draw(t, "score")})
	}
	return shape
}

func drawFitArgs(t *rapid.T) runtime.Object {
	args := new(configv1.NodeResourcesFitArgs)
	if rapid.Bool().Draw(t, "ignores") {
		args.IgnoredResources = drawSome(t, "ignored", string(gpuResource), string(fpgaResource), string(nativeResource), "cpu", "hugepages-2Mi")
		args.IgnoredResourceGroups = drawSome(t, "ignored groups", "unused.example", "example.com", "kubernetes.io", "example")
	}
	if rarely(t, "no strategy") {
		return args
	}
	args.ScoringStrategy = &configv1.ScoringStrategy{
		Type:      pick(t, "strategy", configv1.LeastAllocated, configv1.MostAllocated, configv1.RequestedToCapacityRatio),
		Resources: drawResourceSpecs(t, 0, 1, 3, 100),
	}
	if args.ScoringStrategy.Type == configv1.RequestedToCapacityRatio {
		args.ScoringStrategy.RequestedToCapacityRatio = &configv1.RequestedToCapacityRatioParam{Shape: drawShape(t)}
	}
	return args
}

func drawBalanceArgs(t *rapid.T) runtime.Object {
	return &configv1.NodeResourcesBalancedAllocationArgs{Resources: drawResourceSpecs(t, 0, 1)}
}

func drawNodeAffinityArgs(t *rapid.T) runtime.Object {
	term := func() v1.NodeSelectorTerm {
		operator := pick(t, "operator", v1.NodeSelectorOpNotIn, v1.NodeSelectorOpIn)
		if rarely(t, "by name") {
			return v1.NodeSelectorTerm{MatchFields: []v1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: operator, Values: []string{"n1"}}}}
		}
		return v1.NodeSelectorTerm{MatchExpressions: []v1.NodeSelectorRequirement{{Key: v1.LabelTopologyZone, Operator: operator, Values: []string{"a"}}}}
	}
	added := new(v1.NodeAffinity)
	if rapid.Bool().Draw(t, "required") {
		added.RequiredDuringSchedulingIgnoredDuringExecution = &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term()}}
	}
	for _, weight := range drawSome[int32](t, "preferred", 1, 40, 0) {
		added.PreferredDuringSchedulingIgnoredDuringExecution = append(added.PreferredDuringSchedulingIgnoredDuringExecution,
			v1.PreferredSchedulingTerm{Weight: weight, Preference: term()})
	}
	return &configv1.NodeAffinityArgs{AddedAffinity: added}
}

func drawPodAffinityArgs(t *rapid.T) runtime.Object {
	return &configv1.InterPodAffinityArgs{
		HardPodAffinityWeight:              pick(t, "hard weight", nil, new(int32(0)), new(int32(37)), new(int32(100))),
		IgnorePreferredTermsOfExistingPods: rapid.Bool().Draw(t, "ignore preferred terms"),
	}
}

func drawSpreadArgs(t *rapid.T) runtime.Object {
	if rarely(t, "system defaults") {
		return &configv1.PodTopologySpreadArgs{DefaultingType: pick(t, "type", "", configv1.SystemDefaulting)}
	}
	args := &configv1.PodTopologySpreadArgs{DefaultingType: configv1.ListDefaulting}
	for _, key := range drawSome(t, "keys", v1.LabelTopologyZone, v1.LabelHostname, "rack") {
		args.DefaultConstraints = append(args.DefaultConstraints, v1.TopologySpreadConstraint{
			TopologyKey: key, MaxSkew: pick[int32](t, "maxSkew", 1, 2),
			WhenUnsatisfiable:  pick(t, "whenUnsatisfiable", v1.ScheduleAnyway, v1.DoNotSchedule),
			MinDomains:         pick(t, "minDomains", nil, nil, new(int32(3))),
			MatchLabelKeys:     pick(t, "matchLabelKeys", nil, nil, []string{"rev"}),
			NodeTaintsPolicy:   pick(t, "nodeTaintsPolicy", nil, new(v1.NodeInclusionPolicyHonor)),
			NodeAffinityPolicy: pick(t, "nodeAffinityPolicy", nil, new(v1.NodeInclusionPolicyIgnore)),
		})
	}
	return args
}

func drawBindingArgs(t *rapid.T) runtime.Object {
	return &configv1.VolumeBindingArgs{Shape: drawShape(t)}
}
