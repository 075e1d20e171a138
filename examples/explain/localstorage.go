package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/localstorage"
)

const carinaDriver = "carina.storage.io"

func localStorageByDefault(c *cluster, _ *options) (run bool, skipped string) {
	if c.objects.Has("NodeStorageResource", "CSIStorageCapacity") {
		return true, ""
	}
	return false, strings.Join(missingStorageReports(c), "; ")
}

// missingStorageReports names the drivers in use of whose reports the input has none.
func missingStorageReports(c *cluster) (gaps []string) {
	if !c.objects.Has("NodeStorageResource") && c.provisionsWith(carinaDriver) {
		gaps = append(gaps, "Carina's free space: the input has no NodeStorageResources")
	}
	found, err := manifest.Decode[struct{ Drivers []*storagev1.CSIDriver }](c.objects)
	if err != nil || c.objects.Has("CSIStorageCapacity") {
		return gaps
	}
	for _, driver := range found.Drivers {
		if publishes := driver.Spec.StorageCapacity; publishes != nil && *publishes && driver.Name != carinaDriver && c.provisionsWith(driver.Name) {
			gaps = append(gaps, fmt.Sprintf("the free space of driver %q: the input has no CSIStorageCapacities", driver.Name))
		}
	}
	return gaps
}

// provisionsWith reports whether any class belongs to one of these drivers.
func (c *cluster) provisionsWith(drivers ...string) bool {
	found, err := manifest.Decode[struct{ Classes []*storagev1.StorageClass }](c.objects)
	return err == nil && slices.ContainsFunc(found.Classes, func(class *storagev1.StorageClass) bool { return slices.Contains(drivers, class.Provisioner) })
}

func prepareLocalStorage(c *cluster, _ *options) (evaluator, error) {
	objects, err := manifest.Decode[localstorage.Objects](c.objects)
	if err != nil {
		return nil, err
	}
	if objects.Config, err = carinaConfig(c); err != nil {
		return nil, err
	}
	snap, gaps := localstorage.NewSnapshot(objects), append(missingStorageReports(c), localStorageGaps(objects)...)
	var settings localstorage.Options
	// In a dump without volumes, every bound claim would seem to be still in flight.
	if len(objects.PersistentVolumes) > 0 {
		settings.Now = c.now
	}
	return func(pod *v1.Pod) (evaluation, error) {
		eval, err := snap.Evaluate(pod, settings)
		if err != nil {
			return evaluation{}, err
		}
		result := evaluation{
			explain: func(nodes []string) []row {
				return rowsOf(eval.Explain(nodes), func(x *localstorage.Explanation) row { return newRow(x.Reason, &x.Score, x) })
			},
			silent: !eval.HasFilter() && !eval.HasScore(),
		}
		if slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }) {
			result.notChecked = slices.Clone(gaps)
		}
		// Every node's explanation has the same list, which a silent policy would hide.
		for _, claim := range eval.Explain([]string{""})[0].Unchecked {
			result.notChecked = append(result.notChecked, fmt.Sprintf("space for claim %q: its class has Available volumes", claim))
		}
		return result, nil
	}, nil
}

// localStorageGaps names what a dump lacks for the objects that it does have.
func localStorageGaps(o localstorage.Objects) (gaps []string) {
	if len(o.CSIStorageCapacities) > 0 && len(o.CSIDrivers) == 0 {
		gaps = append(gaps, "CSIStorageCapacity: the input has no CSIDrivers to turn it on")
	}
	if len(o.NodeStorageResources) > 0 && o.Config == nil {
		gaps = append(gaps, "Carina's strategy, raw groups and host paths: the input has no ConfigMap "+localstorage.ConfigMapName)
	}
	isRaw := func(d localstorage.DiskSelector) bool {
		return strings.EqualFold(string(d.Policy), string(localstorage.PolicyRaw))
	}
	if o.Config != nil && slices.ContainsFunc(o.Config.DiskSelectors, isRaw) && len(o.LogicVolumes) == 0 && hasBoundClaim(o.PersistentVolumeClaims) {
		gaps = append(gaps, "which of Carina's raw disks are in use: the input has no LogicVolumes")
	}
	return gaps
}

func hasBoundClaim(claims []*v1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return claim.Status.Phase == v1.ClaimBound })
}

// carinaConfig returns nil if the input has none. Of several, kube-system's holds.
func carinaConfig(c *cluster) (*localstorage.Config, error) {
	found, err := manifest.Decode[struct{ ConfigMaps []*v1.ConfigMap }](c.objects)
	named := slices.DeleteFunc(slices.Clone(found.ConfigMaps), func(m *v1.ConfigMap) bool { return m.Name != localstorage.ConfigMapName })
	if len(named) == 0 {
		return nil, err
	}
	rank := func(m *v1.ConfigMap) string {
		if m.Namespace == metav1.NamespaceSystem {
			return ""
		}
		return m.Namespace
	}
	chosen := slices.MinFunc(named, func(a, b *v1.ConfigMap) int { return cmp.Compare(rank(a), rank(b)) })
	config, err := localstorage.ParseConfig([]byte(chosen.Data[localstorage.ConfigMapKey]))
	if err != nil {
		return nil, fmt.Errorf("ConfigMap %s: %w", object.Key(chosen), err)
	}
	return config, nil
}
