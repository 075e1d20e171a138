package preflight

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/discovery"
	"k8s.io/component-base/featuregate"
	"k8s.io/kubernetes/pkg/features"
)

// A feature is a gate under which kube-scheduler waits for a resource's informer.
type feature struct {
	gate                     featuregate.Feature
	group, version, resource string
	// dependants are on by default, and have to be turned off with it.
	dependants []featuregate.Feature
	// unlockedAt is the last version at which the gate can be turned off, if that is
	// not the scheduler's own.
	unlockedAt string
}

// gated lists every such feature of kube-scheduler v1.37. Turning one off may turn
// off later ones.
var gated = []feature{
	{
		gate: features.DynamicResourceAllocation, group: "resource.k8s.io", version: "v1", resource: "resourceclaims", unlockedAt: "1.34",
		dependants: []featuregate.Feature{features.DRAAdminAccess, features.DRAPrioritizedList, features.DRASchedulerFilterTimeout},
	},
	{gate: features.DRADeviceTaintRules, group: "resource.k8s.io", version: "v1", resource: "devicetaintrules"},
	{gate: features.GenericWorkload, group: "scheduling.k8s.io", version: "v1beta1", resource: "podgroups"},
	{gate: features.CompositePodGroup, group: "scheduling.k8s.io", version: "v1alpha3", resource: "compositepodgroups"},
}

func (f feature) api() string { return fmt.Sprintf("%s in %s/%s", f.resource, f.group, f.version) }

// offSwitches returns the value for --feature-gates that turns the feature off.
func (f feature) offSwitches() string {
	switches := []string{string(f.gate) + "=false"}
	for _, gate := range f.dependants {
		switches = append(switches, string(gate)+"=false")
	}
	return strings.Join(switches, ",")
}

// offFlags returns all that a user has to pass to turn the feature off.
func (f feature) offFlags() string {
	if f.unlockedAt == "" {
		return "--feature-gates=" + f.offSwitches()
	}
	return fmt.Sprintf("--emulated-version=%s --feature-gates=%s", f.unlockedAt, f.offSwitches())
}

// fitFeatures turns off each feature that the cluster does not have at all, since
// no pod can depend on it. It fails for one that the user asked for, and for one
// that the cluster has at another version, whose objects would go unheeded.
func fitFeatures(server discovery.DiscoveryInterface, flags *pflag.FlagSet) (turnedOff []feature, err error) {
	gates := utilfeature.DefaultMutableFeatureGate
	for _, f := range gated {
		// A gate that has been read warns when it changes, so a copy is read.
		if !gates.DeepCopy().Enabled(f.gate) {
			continue
		}
		versions, err := servedVersions(server, f)
		switch {
		case err != nil:
			return nil, fmt.Errorf("asking the API server whether it has %s: %w", f.api(), err)
		case slices.Contains(versions, f.version):
			continue
		case len(versions) > 0:
			return nil, f.unavailable(fmt.Errorf("the cluster has them in %s, which this scheduler cannot read", strings.Join(versions, ", ")))
		case gates.ExplicitlySet(f.gate):
			return nil, f.unavailable(errors.New("--feature-gates turns it on"))
		}
		if err := f.turnOff(flags); err != nil {
			return nil, f.unavailable(fmt.Errorf("it cannot be turned off beside the flags given (%w)", err))
		}
		turnedOff = append(turnedOff, f)
	}
	return turnedOff, nil
}

func (f feature) unavailable(cause error) error {
	return fmt.Errorf("the API server does not serve %s, which %s needs, and %w. To schedule without that feature, pass %s. "+
		"To keep it, upgrade the cluster, or run the extender with the cluster's own kube-scheduler", f.api(), f.gate, cause, f.offFlags())
}

// turnOff does what the user's passing offFlags would.
func (f feature) turnOff(flags *pflag.FlagSet) error {
	registry := compatibility.DefaultComponentGlobalsRegistry
	if f.unlockedAt != "" && !flags.Changed("emulated-version") {
		if err := errors.Join(flags.Set("emulated-version", f.unlockedAt), registry.Set()); err != nil {
			return err
		}
	}
	return utilfeature.DefaultMutableFeatureGate.Set(f.offSwitches())
}

// servedVersions returns the versions at which the server has the feature's resource.
func servedVersions(server discovery.DiscoveryInterface, f feature) (versions []string, err error) {
	groups, err := server.ServerGroups()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(groups.Groups, func(group metav1.APIGroup) bool { return group.Name == f.group })
	if i < 0 {
		return nil, nil
	}
	for _, version := range groups.Groups[i].Versions {
		list, err := server.ServerResourcesForGroupVersion(version.GroupVersion)
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == f.resource }) {
			versions = append(versions, version.Version)
		}
	}
	return versions, nil
}
