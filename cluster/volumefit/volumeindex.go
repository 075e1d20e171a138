package volumefit

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

type volume struct {
	*v1.PersistentVolume
	size int64
	// migrated is nil unless the volume is an in-tree one that a CSI driver serves.
	migrated *migration
}

// A volumeIndex finds volumes by name, by the claim that they are set aside for,
// and by class and place if any claim may have them.
type volumeIndex struct {
	byName    immutable.Map[string, *volume]
	byClaim   immutable.Groups[types.NamespacedName, *volume]
	available immutable.Map[string, immutable.Map[string, place]] // by class and placeKey
}

// A place is the Available volumes of one class that have the same node affinity,
// so that a zone's nodes are matched once and not once for each volume.
type place struct {
	affinity nodeset.Selector
	volumes  immutable.Map[*volume, struct{}]
}

func (p place) Len() int { return p.volumes.Len() }

func (x *volumeIndex) put(b *immutable.Batch, api *v1.PersistentVolume) {
	x.delete(b, api.Name)
	v := &volume{api, max(amount.Of(api.Spec.Capacity[v1.ResourceStorage]), 0), migrate(api)}
	x.byName.Set(b, api.Name, v)
	if claim, ok := v.claim(); ok {
		x.byClaim.Add(b, claim, v)
	} else {
		x.editPlace(b, v, func(p *place) { p.volumes.Set(b, v, struct{}{}) })
	}
}

func (x *volumeIndex) delete(b *immutable.Batch, name string) {
	v := x.byName.At(name)
	if v == nil {
		return
	}
	x.byName.Delete(b, name)
	if claim, ok := v.claim(); ok {
		x.byClaim.Remove(b, claim, v)
	} else {
		x.editPlace(b, v, func(p *place) { p.volumes.Delete(b, v) })
	}
}

func (x *volumeIndex) editPlace(b *immutable.Batch, v *volume, change func(*place)) {
	// A manifest has no phase yet. With no claim it would become Available.
	if v.Status.Phase != v1.VolumeAvailable && (v.Status.Phase != "" || !object.IsManifest(v)) {
		return
	}
	affinity := affinityOf(v.PersistentVolume)
	immutable.Edit(b, &x.available, claims.VolumeClassName(v.PersistentVolume), func(places *immutable.Map[string, place]) {
		immutable.Edit(b, places, placeKey(affinity), func(p *place) {
			p.affinity = affinity
			change(p)
		})
	})
}

// placeKey tells a selector of no terms from one of an empty term.
func placeKey(affinity nodeset.Selector) string { return fmt.Sprint(len(affinity), " ", affinity) }

func (v *volume) claim() (types.NamespacedName, bool) {
	if ref := v.Spec.ClaimRef; ref != nil {
		return types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}, true
	}
	return types.NamespacedName{}, false
}

// affinityOf returns the nodes that can reach a volume. Kubernetes matches it
// against labels alone, so a requirement on a node's name is always met.
func affinityOf(volume *v1.PersistentVolume) nodeset.Selector {
	if volume.Spec.NodeAffinity == nil {
		return nodeset.Everywhere()
	}
	s, _ := nodeset.ParseSelector(volume.Spec.NodeAffinity.Required) // A malformed term matches no node.
	for i := range s {
		s[i] = slices.DeleteFunc(s[i], func(r nodeset.Requirement) bool { return r.Field })
	}
	return s
}
