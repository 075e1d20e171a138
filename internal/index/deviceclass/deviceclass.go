// Package deviceclass indexes DeviceClasses by name, and by the extended resources that they provide.
package deviceclass

import (
	"cmp"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// An Index forks by assignment. The zero Index is empty.
type Index struct {
	byName     immutable.Map[string, *resourcev1.DeviceClass]
	byResource immutable.Groups[string, *resourcev1.DeviceClass]
}

// Put adds or replaces a class.
func (x *Index) Put(b *immutable.Batch, class *resourcev1.DeviceClass) {
	x.Delete(b, class.Name)
	x.byName.Set(b, class.Name, class)
	if resource := class.Spec.ExtendedResourceName; resource != nil {
		x.byResource.Add(b, *resource, class)
	}
}

// Delete removes a class, if it is there.
func (x *Index) Delete(b *immutable.Batch, name string) {
	if old := x.byName.At(name); old != nil && old.Spec.ExtendedResourceName != nil {
		x.byResource.Remove(b, *old.Spec.ExtendedResourceName, old)
	}
	x.byName.Delete(b, name)
}

// Len returns the number of classes.
func (x *Index) Len() int { return x.byName.Len() }

// Named returns the class of this name, or nil.
func (x *Index) Named(name string) *resourcev1.DeviceClass { return x.byName.At(name) }

// Backing returns the class that supplies a resource to the nodes that have none of it,
// or nil. Of several that name the resource, the newest wins, and then the first by name.
func (x *Index) Backing(resource v1.ResourceName) (winner *resourcev1.DeviceClass) {
	if name, implicit := strings.CutPrefix(string(resource), resourcev1.ResourceDeviceClassPrefix); implicit {
		return x.Named(name)
	}
	for class := range x.byResource.Members(string(resource)) {
		if winner == nil || cmp.Or(winner.CreationTimestamp.Compare(class.CreationTimestamp.Time), cmp.Compare(class.Name, winner.Name)) < 0 {
			winner = class
		}
	}
	return winner
}
