package localstorage

import (
	"maps"
	"slices"
	"strings"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

// A Driver says how a CSI driver hands out the space that it reports. The zero Driver,
// which stands for any that has no row in [DefaultDrivers] or [Objects.Drivers], takes
// the size asked for from a pool that its class has to itself.
//
// The names of class parameters match in any letter case, and so do the values in
// OneAtATimeIf. The names of groups do not.
type Driver struct {
	// GroupParameter names the class parameter that picks a volume group. Classes that
	// agree on it, or all leave it out, report the same free space, and so share it.
	GroupParameter string
	// GroupSeparator, if set, ends the group's name within that parameter's value. With
	// "/", the datasets tank/a and tank/b are both in the group tank.
	GroupSeparator string
	// OneAtATimeIf lists the cases in which a class's capacity is not a total, so that
	// each volume is checked alone. A case applies if the class has all of its
	// parameters with these values, where "" stands for one that is left out.
	OneAtATimeIf []map[string]string
	// RoundTo lists units in bytes, smallest first. A size is rounded up to the largest
	// unit that it exceeds, or else to the first.
	RoundTo []int64
	// Lag is how much newer than a volume a report must be to show it. It is negative
	// if the driver reports the volume before its PersistentVolume is created.
	Lag time.Duration
	// PoolChoice says which pool the driver takes if several hold a volume.
	PoolChoice PoolChoice
}

// A PoolChoice is a driver's rule for choosing among pools.
type PoolChoice int

const (
	// ChooseTightest takes the pool with the least free space.
	ChooseTightest PoolChoice = iota
	// ChooseRoomiest takes the pool with the most.
	ChooseRoomiest
	// ChooseByStrategy takes the roomiest if the [Config] says [Spreadout].
	ChooseByStrategy
)

// DefaultDrivers returns the drivers that are known without being told, by the name of
// their provisioner. The caller may change the result.
func DefaultDrivers() map[string]Driver {
	const (
		kib = 1 << 10
		mib = 1 << 20
		// OpenEBS answers from the last of its polls.
		openEBSPoll = time.Minute
		// Carina reports before it answers the provisioner, and times are in whole seconds.
		carinaLead = 3 * time.Second
	)
	return map[string]Driver{
		carinaDriver:         {RoundTo: []int64{amount.GiB}, Lag: -carinaLead, PoolChoice: ChooseByStrategy},
		"topolvm.io":         {GroupParameter: "topolvm.io/device-class", RoundTo: []int64{4 * kib}},
		"topolvm.cybozu.com": {GroupParameter: "topolvm.cybozu.com/device-class", RoundTo: []int64{4 * kib}},
		"local.csi.openebs.io": {
			GroupParameter: "volgroup", RoundTo: []int64{mib, amount.GiB}, Lag: openEBSPoll,
			// Without a volgroup, it reports the largest group that matches vgpattern.
			OneAtATimeIf: []map[string]string{{"volgroup": ""}, {"thinprovision": "yes"}},
		},
		"zfs.csi.openebs.io": {
			GroupParameter: "poolname", GroupSeparator: "/", RoundTo: []int64{mib, amount.GiB}, Lag: openEBSPoll,
			// A dataset, unlike a zvol, reserves its space only if thinprovision is "no".
			OneAtATimeIf: []map[string]string{{"thinprovision": "yes"}, {"fstype": "zfs", "thinprovision": ""}},
		},
	}
}

var defaultDrivers = DefaultDrivers()

// drivers holds the caller's rows. Forks share it, so it is replaced rather than changed.
type drivers map[string]Driver

func (table drivers) at(provisioner string) Driver {
	if d, ok := table[provisioner]; ok {
		return d
	}
	return defaultDrivers[provisioner]
}

func (table drivers) with(rows map[string]Driver) drivers {
	next := drivers{}
	maps.Copy(next, table)
	maps.Copy(next, rows)
	return next
}

func (table drivers) without(rows map[string]Driver) drivers {
	next := maps.Clone(table)
	for provisioner := range rows {
		delete(next, provisioner)
	}
	return next
}

func (table drivers) longestLag() (lag time.Duration) {
	for _, rows := range []drivers{defaultDrivers, table} {
		for _, d := range rows {
			lag = max(lag, d.Lag)
		}
	}
	return lag
}

// round returns the bytes that the driver takes for a volume of this size.
func (d *Driver) round(size int64) int64 {
	unit := int64(1)
	for i, candidate := range d.RoundTo {
		if i == 0 || size > candidate {
			unit = max(candidate, 1)
		}
	}
	return amount.Scale(amount.Units(size, unit), unit)
}

// group returns the volume group of a class with these parameters.
func (d *Driver) group(parameters map[string]string) string {
	group := parameter(parameters, d.GroupParameter)
	if d.GroupSeparator != "" {
		group, _, _ = strings.Cut(group, d.GroupSeparator)
	}
	return group
}

// backing names the space that a class shares with the driver's other classes on its
// volume group. It is empty if the class shares none, or its capacity is not a total.
func (d *Driver) backing(class *storagev1.StorageClass) string {
	if d.GroupParameter == "" || d.checksOneAtATime(class.Parameters) {
		return ""
	}
	return strings.TrimSuffix(class.Provisioner+"/"+d.group(class.Parameters), "/")
}

func (d *Driver) checksOneAtATime(parameters map[string]string) bool {
	return slices.ContainsFunc(d.OneAtATimeIf, func(wanted map[string]string) bool {
		for name, value := range wanted {
			if !strings.EqualFold(parameter(parameters, name), value) {
				return false
			}
		}
		return true
	})
}

// parameter looks a name up in any letter case. Of several spellings, the greatest
// value counts, so that the result does not depend on the map's order.
func parameter(parameters map[string]string, name string) (found string) {
	for key, value := range parameters {
		if strings.EqualFold(key, name) {
			found = max(found, value)
		}
	}
	return found
}
