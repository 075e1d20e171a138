package localstorage

import (
	"iter"
	"math"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// An ageIndex finds the few young volumes without visiting the many old ones. It
// files each by the day and the minute of its creation.
type ageIndex struct {
	days immutable.Map[int64, immutable.Groups[int64, *v1.PersistentVolume]]
}

func dayAndMinute(t time.Time) (day, minute int64) {
	return t.Unix() / (24 * 60 * 60), t.Unix() / 60
}

// add leaves out a volume that has no date, since that is never young.
func (x *ageIndex) add(b *immutable.Batch, volume *v1.PersistentVolume) {
	if volume.CreationTimestamp.IsZero() {
		return
	}
	day, minute := dayAndMinute(volume.CreationTimestamp.Time)
	x.days.Slot(b, day).Add(b, minute, volume)
}

func (x *ageIndex) remove(b *immutable.Batch, volume *v1.PersistentVolume) {
	if volume.CreationTimestamp.IsZero() {
		return
	}
	day, minute := dayAndMinute(volume.CreationTimestamp.Time)
	minutes := x.days.Slot(b, day)
	minutes.Remove(b, minute, volume)
	if minutes.Len() == 0 {
		x.days.Delete(b, day)
	}
}

// createdAfter yields the volumes created after t, in no particular order.
func (x *ageIndex) createdAfter(t time.Time) iter.Seq[*v1.PersistentVolume] {
	firstDay, firstMinute := dayAndMinute(t)
	return func(yield func(*v1.PersistentVolume) bool) {
		for day, minutes := range x.days.All() {
			if day < firstDay {
				continue
			}
			for minute := range minutes.Keys() {
				if minute < firstMinute {
					continue
				}
				for volume := range minutes.Members(minute) {
					if volume.CreationTimestamp.After(t) && !yield(volume) {
						return
					}
				}
			}
		}
	}
}

// newest returns when the last volume was created, or the zero time if there is none.
func (x *ageIndex) newest() (created time.Time) {
	if x.days.Len() == 0 {
		return created
	}
	minutes := x.days.At(greatest(x.days.Keys()))
	for volume := range minutes.Members(greatest(minutes.Keys())) {
		if volume.CreationTimestamp.After(created) {
			created = volume.CreationTimestamp.Time
		}
	}
	return created
}

func greatest(numbers iter.Seq[int64]) int64 {
	result := int64(math.MinInt64)
	for n := range numbers {
		result = max(result, n)
	}
	return result
}
