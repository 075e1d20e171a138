// Package shape is kube-scheduler's way to turn a utilization into a score: a
// line through given points, level before the first and after the last.
package shape

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/schedpolicy/schedpolicy/internal/amount"
)

const (
	maxUtilization = 100
	maxPointScore  = 10
	pointScale     = 100 / maxPointScore
)

type point = struct {
	Utilization int32 `json:"utilization"`
	Score       int32 `json:"score"`
}

// A Point is a policy's own type for a point of the line.
type Point interface{ ~point }

// Validate checks the points' ranges and order.
func Validate[P Point](points []P, path *field.Path) field.ErrorList {
	var faults field.ErrorList
	for i := range points {
		p, path := point(points[i]), path.Index(i)
		if p.Utilization < 0 || p.Utilization > maxUtilization {
			faults = append(faults, field.Invalid(path.Child("utilization"), p.Utilization, "must be from 0 to 100"))
		}
		if i > 0 && p.Utilization <= point(points[i-1]).Utilization {
			faults = append(faults, field.Invalid(path.Child("utilization"), p.Utilization, "must be above that of the point before"))
		}
		if p.Score < 0 || p.Score > maxPointScore {
			faults = append(faults, field.Invalid(path.Child("score"), p.Score, "must be from 0 to 10"))
		}
	}
	return faults
}

// A Line holds the score, from 0 to 100, at each whole percentage.
type Line [maxUtilization + 1]uint8

// Through returns the line through valid points, of which there is at least one.
func Through[P Point](points []P) *Line {
	var line Line
	from := point{Utilization: -1, Score: point(points[0]).Score}
	for _, p := range points {
		to := point(p)
		rise, run := pointScale*(to.Score-from.Score), to.Utilization-from.Utilization
		for step := int32(1); step <= run; step++ {
			line[from.Utilization+step] = uint8(pointScale*from.Score + rise*step/run)
		}
		from = to
	}
	for percent := from.Utilization; percent <= maxUtilization; percent++ {
		line[percent] = uint8(pointScale * from.Score)
	}
	return &line
}

// At returns the score for this much used of a capacity. No capacity counts as full.
func (l *Line) At(used, capacity int64) int64 {
	if used >= capacity {
		return int64(l[maxUtilization])
	}
	return int64(l[amount.Percent(used, capacity)])
}
