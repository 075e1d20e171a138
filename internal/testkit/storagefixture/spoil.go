package storagefixture

import (
	"math"
	"reflect"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/storagekit"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// drawText draws a string that is out of place almost anywhere.
func drawText(t *rapid.T) string {
	return draw.Pick(t, "text", "", "n0", "true", "a b", "\x1b[2J\n", "/", "raw/sdb", "vg0", "class0", "other0", "-1", "1e-999999999", "9223372036854775807")
}

// drawNumber draws an extreme number.
func drawNumber(t *rapid.T) int64 {
	return draw.Pick[int64](t, "number", math.MaxInt64, 0, -1, 1, math.MinInt64, math.MaxInt64-1, 1<<33, 1<<62)
}

func quantity(t *rapid.T) resource.Quantity {
	if draw.OneIn(t, "beyond int64", 3) {
		return resource.MustParse(draw.Pick(t, "quantity", "1e999999999", "-1e999999999", "0e999999999", "1n", "8Ei", "99999999999999999999"))
	}
	return storagekit.Bytes(drawNumber(t))
}

// Spoil changes up to twenty things anywhere in what value points to: it puts in a
// nil, a duplicate, an empty object, or an extreme number, quantity, time or text.
func Spoil[T any](t *rapid.T, value *T) {
	var faults []func()
	collectFaults(t, reflect.ValueOf(value).Elem(), &faults)
	for range rapid.IntRange(1, 20).Draw(t, "faults") {
		// Rapid favours the ends of a range, and a stride scatters those.
		faults[rapid.IntRange(0, 1<<20).Draw(t, "fault")*7919%len(faults)]()
	}
}

// collectFaults skips unset parts, which are many and mostly unread.
func collectFaults(t *rapid.T, v reflect.Value, faults *[]func()) {
	add := func(change func()) { *faults = append(*faults, change) }
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch p := v.Addr().Interface().(type) {
	case *resource.Quantity:
		add(func() { *p = quantity(t) })
		return
	case *v1.ResourceList:
		for range 4 {
			add(func() { *p = v1.ResourceList{v1.ResourceStorage: quantity(t)} })
		}
	case *time.Time:
		add(func() { *p = time.Unix(drawNumber(t), 0) })
		return
	case *metav1.LabelSelector:
		add(func() {
			p.MatchExpressions = List(metav1.LabelSelectorRequirement{Key: drawText(t), Operator: metav1.LabelSelectorOperator(drawText(t))})
		})
	}
	switch v.Kind() {
	case reflect.String, reflect.Int64:
		add(func() { setExtreme(t, v) })
	case reflect.Pointer:
		add(v.SetZero)
		collectFaults(t, v.Elem(), faults)
	case reflect.Struct:
		for _, field := range v.Fields() {
			collectFaults(t, field, faults)
		}
	case reflect.Slice:
		items := v.Slice(0, v.Len()) // v itself would double at each repeat
		add(func() { v.Set(reflect.AppendSlice(v, items)) })
		add(func() { v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem()))) })
		if item := v.Type().Elem(); item.Kind() == reflect.Pointer {
			add(func() { v.Set(reflect.Append(v, reflect.New(item.Elem()))) })
		}
		for _, item := range v.Seq2() {
			collectFaults(t, item, faults)
		}
	case reflect.Map:
		add(v.SetZero)
		add(func() {
			item := reflect.New(v.Type().Elem()).Elem()
			setExtreme(t, item)
			for _, key := range v.MapKeys() {
				v.SetMapIndex(key, item)
			}
		})
	}
}

func setExtreme(t *rapid.T, v reflect.Value) {
	if v.Kind() == reflect.String {
		v.SetString(drawText(t))
	} else if v.CanInt() {
		v.SetInt(drawNumber(t))
	}
}

// Forged draws a reservation that no evaluation would make.
func Forged(t *rapid.T, kinds ...volume.Kind) *volume.Reservation {
	r := &volume.Reservation{Pod: types.NamespacedName{Namespace: storagekit.Namespace, Name: draw.Pick(t, "pod", "p0", "incoming", "")}, Node: draw.Pick(t, "node", "n0", "n1", "")}
	for range rapid.IntRange(0, 3).Draw(t, "volumes") {
		r.Volumes = append(r.Volumes, volume.Volume{
			Name: draw.Pick(t, "claim", "data0", "other0", ""), Inline: draw.OneIn(t, "inline", 4), Exclusive: draw.OneIn(t, "exclusive", 4),
			Kind: draw.Pick(t, "kind", kinds...), Pool: draw.Pick(t, "pool", "fast", "vg0", "raw/sdb", "/dev/sdb", "csi/class0-n0", ""), Size: drawNumber(t),
		})
	}
	return r
}
