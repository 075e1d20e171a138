package localstorage

import (
	"bytes"
	"math"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/placement"
)

func poolName(c *storagev1.CSIStorageCapacity) string { return object.Key(c).String() }

// capacityReport reads a pool so that a volume alone in it gets kube-scheduler's
// verdict: maximumVolumeSize if that is set, and otherwise capacity, must hold it.
func capacityReport(c *storagev1.CSIStorageCapacity) placement.Report {
	r := placement.Report{Kind: KindCSICapacity, Name: poolName(c), Group: c.StorageClassName, Size: amount.Invalid, Time: reportTime(c)}
	if c.MaximumVolumeSize != nil {
		r.Capped, r.MaxVolume, r.Size = true, amount.Of(*c.MaximumVolumeSize), math.MaxInt64
	}
	if c.Capacity != nil {
		r.Size = amount.Of(*c.Capacity)
	}
	return r
}

// reportTime is when the capacity was last written. A manager of other fields
// only, such as someone who adds a label, says nothing about that.
func reportTime(c *storagev1.CSIStorageCapacity) time.Time {
	var latest time.Time
	for _, entry := range c.ManagedFields {
		if entry.Time == nil || !entry.Time.After(latest) {
			continue
		}
		if entry.FieldsV1 != nil {
			if fields, err := entry.FieldsV1.MarshalJSON(); err != nil || !bytes.Contains(fields, []byte(`"f:capacity"`)) {
				continue
			}
		}
		latest = entry.Time.Time
	}
	return latest
}

// tracksCapacity reports whether the class's volumes come out of pools that its
// driver publishes.
func (s *Snapshot) tracksCapacity(class *storagev1.StorageClass) bool {
	waits := class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	return waits && s.publishers.At(class.Provisioner)
}
