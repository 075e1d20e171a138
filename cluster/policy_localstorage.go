package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/merge"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

// PolicyLocalStorage names the policy of package localstorage.
const PolicyLocalStorage = "localstorage"

const localStoragePlugin = "local-storage"

var localStorageIndex = &storageIndex[localstorage.Objects, *localstorage.Snapshot]{
	hasReports: func(s *state.State) bool {
		return state.Has[*localstorage.NodeStorageResource](s) || state.Has[*storagev1.CSIStorageCapacity](s)
	},
	build: localstorage.NewSnapshot,
	pick: func(o *Objects) localstorage.Objects {
		return localstorage.Objects{
			Nodes:                  o.Nodes,
			PersistentVolumeClaims: o.PersistentVolumeClaims, PersistentVolumes: o.PersistentVolumes, StorageClasses: o.StorageClasses,
			CSIDrivers: o.CSIDrivers, CSIStorageCapacities: o.CSIStorageCapacities,
			NodeStorageResources: o.NodeStorageResources, LogicVolumes: o.LogicVolumes, Config: o.CarinaConfig, Drivers: o.StorageDrivers,
		}
	},
}

var localStorage = &builtIn{
	Policy: framework.Policy{
		Name: PolicyLocalStorage, Plugins: []framework.Plugin{scoringFilter(localStoragePlugin)}, Extra: true,
		Index: localStorageIndex, NewNode: emptyCarinaReport,
	},
	evaluate: evaluateLocalStorage,
	unjudged: unjudgedLocalStorage,
	validate: func(p *Profile) error { return p.LocalStorage.Validate() },
	configure: func(p *Profile, c *schedconfig.Profile) {
		// With a weight of its own, it would also score what VolumeBinding does.
		if !c.Plugins.AsksForScore(localStoragePlugin) && p.Weights[localStoragePlugin] > 0 {
			delete(p.Weights, localStoragePlugin)
		}
	},
	readArgs: func(p *Profile, _ string, args []byte) error {
		var read struct {
			GracePeriod metav1.Duration       `json:"gracePeriod"`
			Strategy    localstorage.Strategy `json:"strategy"`
		}
		err := kubejson.Unmarshal(args, &read)
		p.LocalStorage.GracePeriod, p.LocalStorage.Strategy = read.GracePeriod.Duration, read.Strategy
		return err
	},
}

func evaluateLocalStorage(c *framework.Cycle, p *plan) (framework.Evaluation, error) {
	asked := slices.Contains(p.policies, PolicyLocalStorage)
	snapshot, ok := localStorageIndex.in(c.State, asked)
	if !ok {
		return framework.Evaluation{}, framework.ErrSkip
	}
	options := p.LocalStorage
	// Without any volumes, every bound claim would seem to be still in flight.
	if state.Has[*v1.PersistentVolume](c.State) {
		options.Now = c.Now
	}
	e, err := snapshot.Evaluate(c.Pod, options)
	if err != nil {
		return framework.Evaluation{}, err
	}
	described := describeStorage(c, localStoragePlugin, e)
	described.Explain = framework.ExplainWith(e.Explain, func(x *localstorage.Explanation) *int64 { return &x.Score })
	// VolumeBinding scores by CSIStorageCapacity already. It prefers the most room and this policy the
	// least, so by default the two scores would cancel out.
	if _, weighed := p.Weights[localStoragePlugin]; !weighed && !asked && !usesCarina(c) {
		described.Scorers = nil
	}
	return described, nil
}

func usesCarina(c *framework.Cycle) bool {
	for claim := range volumes.ClaimsOf(c.State, c.Pod) {
		if class := volumes.ClassOf(c.State, claim); class != nil && class.Provisioner == volumes.CarinaDriver {
			return true
		}
	}
	return false
}

func unjudgedLocalStorage(c *framework.Cycle) (findings []verdict.Finding) {
	for _, class := range newVolumesOf(c) {
		switch {
		case class.Provisioner == volumes.CarinaDriver:
			findings = append(findings, unjudgedCarina(c.State)...)
		case !volumes.IsOpenLocal(class.Provisioner):
			findings = append(findings, unjudgedCapacity(c.State, class)...)
		}
		if !state.Has[*v1.PersistentVolume](c.State) && isReported(c.State, class) && hasBoundClaim(c.State) {
			findings = append(findings, lacks(verdict.EffectUnknown, "volumes that are newer than the reports of free space: the input has no PersistentVolumes")...)
		}
	}
	return findings
}

// isReported reports whether the class's driver says how much space is free.
func isReported(s *state.State, class *storagev1.StorageClass) bool {
	driver := state.Get[*storagev1.CSIDriver](s, "", class.Provisioner)
	return class.Provisioner == volumes.CarinaDriver || driver != nil && ptr.Deref(driver.Spec.StorageCapacity, false)
}

func unjudgedCarina(s *state.State) []verdict.Finding {
	isRaw := func(d localstorage.DiskSelector) bool {
		return strings.EqualFold(string(d.Policy), string(localstorage.PolicyRaw))
	}
	switch settings := state.Get[*carinaSettings](s, "", ""); {
	case !state.Has[*localstorage.NodeStorageResource](s):
		return lacks(verdict.EffectUnknown, "Carina's free space: the input has no NodeStorageResources")
	case settings == nil:
		return lacks(verdict.EffectNone, "Carina's strategy, raw groups and host paths: the input has no ConfigMap "+localstorage.ConfigMapName)
	case slices.ContainsFunc(settings.config.DiskSelectors, isRaw) && !state.Has[*localstorage.LogicVolume](s) && hasBoundClaim(s):
		return lacks(verdict.EffectUnknown, "which of Carina's raw disks are in use: the input has no LogicVolumes")
	default:
		return nil
	}
}

func unjudgedCapacity(s *state.State, class *storagev1.StorageClass) []verdict.Finding {
	if driver := state.Get[*storagev1.CSIDriver](s, "", class.Provisioner); driver != nil {
		if ptr.Deref(driver.Spec.StorageCapacity, false) && !state.Has[*storagev1.CSIStorageCapacity](s) {
			return lacks(verdict.EffectUnknown, fmt.Sprintf("the free space of driver %q: the input has no CSIStorageCapacities", driver.Name))
		}
		return nil
	}
	for capacity := range state.All[*storagev1.CSIStorageCapacity](s) {
		if capacity.StorageClassName == class.Name {
			return lacks(verdict.EffectUnknown, fmt.Sprintf("the CSIStorageCapacity of class %q: the input has no CSIDriver to turn it on", class.Name))
		}
	}
	return nil
}

// emptyCarinaReport gives a new node the template's free space, and that of the
// template's volumes, since its disks are empty.
func emptyCarinaReport(s *state.State, t *framework.NodeTemplate) func(name string) []state.Object {
	const prefix = volumes.CarinaDriver + "/"
	report := state.Get[*localstorage.NodeStorageResource](s, "", t.Node.Name)
	if report == nil {
		return func(string) []state.Object { return nil }
	}
	status := report.Status
	status.Allocatable = maps.Clone(status.Allocatable)
	for volume := range state.All[*v1.PersistentVolume](s) {
		csi := volume.Spec.CSI
		if csi == nil || csi.Driver != volumes.CarinaDriver || csi.VolumeAttributes[prefix+"node"] != t.Node.Name {
			continue
		}
		// A volume that is younger than the report is still part of its free space.
		pool, counted := prefix+csi.VolumeAttributes[prefix+"disk-group-name"], status.SyncTime.IsZero() || !status.SyncTime.Before(&volume.CreationTimestamp)
		if free, listed := status.Allocatable[pool]; listed && free >= 0 && counted && !volumes.IsSimulated(volume) {
			status.Allocatable[pool] += localstorage.Amount(volume.Spec.Capacity.Storage().Value() / amount.GiB)
		}
	}
	return func(name string) []state.Object {
		return []state.Object{&localstorage.NodeStorageResource{TypeMeta: report.TypeMeta, ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}}
	}
}

// The settings of this policy are no API objects, so a state holds them in these.
type (
	carinaSettings struct {
		metav1.ObjectMeta
		config *localstorage.Config
	}
	driverSettings struct {
		metav1.ObjectMeta
		driver localstorage.Driver
	}
)

func storageSettingsOf(o *Objects) (settings []state.Object) {
	if o.CarinaConfig != nil {
		settings = append(settings, &carinaSettings{config: o.CarinaConfig})
	}
	for provisioner, driver := range o.StorageDrivers {
		settings = append(settings, &driverSettings{metav1.ObjectMeta{Name: provisioner}, driver})
	}
	return settings
}

func storageSettingsIn(o state.Objects) (config *localstorage.Config, drivers map[string]localstorage.Driver) {
	for _, settings := range state.Pick[*carinaSettings](o) {
		config = settings.config
	}
	for _, settings := range state.Pick[*driverSettings](o) {
		drivers = merge.Maps(drivers, map[string]localstorage.Driver{settings.Name: settings.driver})
	}
	return config, drivers
}
