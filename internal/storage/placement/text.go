package placement

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/printable"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// Text says in one printable line how the findings lead to the reason.
func (f Findings) Text(reason volume.Reason) string {
	return printable.Line(strings.Join(f.clauses(reason), "; "))
}

func (f Findings) clauses(reason volume.Reason) []string {
	var clauses []string
	switch reason {
	case volume.ReasonUnknownNode:
		return []string{"the node is not in the snapshot"}
	case volume.ReasonSPDKMismatch:
		return []string{"the node and the pod's volumes disagree on whether to use SPDK"}
	case volume.ReasonFits, volume.ReasonPinnedElsewhere:
		for _, pin := range f.Pins {
			clauses = append(clauses, pin.text())
		}
		for _, p := range f.Pools {
			if reason.Fits() && slices.ContainsFunc(f.Volumes, func(v volume.Volume) bool { return v.Kind == p.Kind && v.Pool == p.Name }) {
				clauses = append(clauses, p.text())
			}
		}
		if len(clauses) == 0 {
			return []string{"no volume needs space in a reported pool"}
		}
		return clauses
	}
	refused := slices.IndexFunc(f.Volumes, func(v volume.Volume) bool { return v.Pool == "" })
	if refused < 0 {
		return []string{reason.String()}
	}
	v := f.Volumes[refused]
	switch reason {
	case volume.ReasonNoReport:
		return []string{needs(v) + ", but the node has no storage report"}
	case volume.ReasonNoSuchPool:
		return []string{needs(v) + ", which the node lacks"}
	}
	clauses = append(clauses, needs(v))
	for _, p := range f.Pools {
		if p.Kind == v.Kind && (p.Group == v.Group || v.Group == "") {
			clauses = append(clauses, p.text()+f.obstacle(p, v))
		}
	}
	return clauses
}

func (p Pin) text() string {
	if p.Node == "" {
		return fmt.Sprintf("claim %s %s an unknown node", p.Claim, p.Cause)
	}
	return fmt.Sprintf("claim %s %s node %s", p.Claim, p.Cause, p.Node)
}

func needs(v volume.Volume) string {
	what, where := "claim", ""
	if v.Inline {
		what = "inline volume"
	}
	switch v.Kind {
	case volume.KindDiskGroup:
		where = "in disk group " + v.Group
	case volume.KindRawDisk:
		where = "on a disk of raw group " + v.Group
		if v.Exclusive {
			where = "on an unused disk of raw group " + v.Group
		}
	case volume.KindCSICapacity:
		where = "in a pool of class " + v.Group
	case volume.KindLVM:
		where = "in volume group " + v.Group
		if v.Group == "" {
			where = "in a volume group"
		}
	case volume.KindDevice:
		where = "on a whole " + v.Group + " device"
	case volume.KindMountPoint:
		where = "on a whole " + v.Group + " mount point"
	}
	return fmt.Sprintf("%s %s needs %s %s", what, v.Name, amount.Format(v.Size), where)
}

func (p PoolFinding) text() string {
	var figures []string
	if p.Requested > 0 {
		figures = append(figures, amount.Format(p.Requested)+" requested")
	}
	switch {
	case p.Taken:
		figures = append(figures, "taken")
	case p.Capacity < 0:
		figures = append(figures, "no valid size reported")
	case p.Capacity == math.MaxInt64:
		figures = append(figures, "no limit in all")
	default:
		figures = append(figures, amount.Format(p.Free)+" free")
	}
	if p.Reserved > 0 {
		figures = append(figures, amount.Format(p.Reserved)+" reserved")
	}
	if p.Inline > 0 {
		figures = append(figures, amount.Format(p.Inline)+" in inline volumes")
	}
	if p.Shared {
		figures = append(figures, "shared by the classes on "+p.Backing)
	}
	if p.OneAtATime {
		figures = append(figures, "checked one volume at a time")
	}
	return cmp.Or(p.Name, `""`) + ": " + strings.Join(figures, ", ")
}

// obstacle names what, other than free space, keeps the volume out of the pool.
func (f Findings) obstacle(p PoolFinding, v volume.Volume) string {
	competing := slices.IndexFunc(f.Volumes, func(other volume.Volume) bool {
		return other.Kind == p.Kind && other.Pool == p.Name && (other.Exclusive || v.Exclusive)
	})
	switch {
	case competing >= 0:
		return ", all of it for claim " + f.Volumes[competing].Name
	case p.MaxVolumeSize != nil && *p.MaxVolumeSize < v.Size:
		return ", at most " + amount.Format(max(*p.MaxVolumeSize, 0)) + " a volume"
	case v.Exclusive && p.Occupied && !p.Taken:
		return ", already in use"
	default:
		return ""
	}
}
