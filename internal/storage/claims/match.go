package claims

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
)

// TooSmall is the objection to a volume that has less than the claim asks for.
const TooSmall = "too small"

// A Matcher tells which existing volumes suit one claim. Their class and node
// affinity are for its caller to check.
type Matcher struct {
	claim    *v1.PersistentVolumeClaim
	size     int64
	selector selector.Selector
}

// NewMatcher returns the matcher for a claim.
func NewMatcher(claim *v1.PersistentVolumeClaim) Matcher {
	m := Matcher{claim: claim, size: max(amount.Of(claim.Spec.Resources.Requests[v1.ResourceStorage]), 0)}
	if claim.Spec.Selector != nil {
		m.selector, _ = selector.Parse(claim.Spec.Selector) // A malformed one selects nothing.
	}
	return m
}

// Objection says why an Available volume of this size does not suit the claim, or
// returns "".
func (m *Matcher) Objection(pv *v1.PersistentVolume, size int64) string {
	lacked := func(mode v1.PersistentVolumeAccessMode) bool { return !slices.Contains(pv.Spec.AccessModes, mode) }
	switch {
	case !m.selector.Matches(pv.Labels):
		return "outside the claim's selector"
	case slices.ContainsFunc(m.claim.Spec.AccessModes, lacked):
		return "without the claim's access modes"
	default:
		return m.unfitness(pv, size)
	}
}

// IsSetAside reports whether the volume's claimRef names the claim, and the volume will
// do. The claim's selector and access modes are then ignored.
func (m *Matcher) IsSetAside(pv *v1.PersistentVolume, size int64) bool {
	ref := pv.Spec.ClaimRef
	named := ref != nil && ref.Namespace == m.claim.Namespace && ref.Name == m.claim.Name
	return named && (ref.UID == "" || ref.UID == m.claim.UID) && m.unfitness(pv, size) == ""
}

func (m *Matcher) unfitness(pv *v1.PersistentVolume, size int64) string {
	wanted := &m.claim.Spec
	switch {
	case size < m.size:
		return TooSmall
	case ptr.Deref(wanted.VolumeMode, v1.PersistentVolumeFilesystem) != ptr.Deref(pv.Spec.VolumeMode, v1.PersistentVolumeFilesystem):
		return "of another volumeMode"
	case ptr.Deref(wanted.VolumeAttributesClassName, "") != ptr.Deref(pv.Spec.VolumeAttributesClassName, ""):
		return "of another VolumeAttributesClass"
	case pv.DeletionTimestamp != nil:
		return "being deleted"
	default:
		return ""
	}
}
