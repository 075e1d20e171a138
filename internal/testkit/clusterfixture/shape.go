package clusterfixture

// OnLine is the naive version of package shape: the score, from 0 to 100, on a line
// through pairs of a utilization and a score from 0 to 10.
func OnLine(points [][2]int64, used, capacity int64) int64 {
	percent := int64(100)
	if used < capacity {
		percent = used * 100 / capacity
	}
	for i, to := range points {
		switch {
		case percent > to[0]:
		case i == 0:
			return 10 * to[1]
		default:
			from := points[i-1]
			return 10*from[1] + 10*(to[1]-from[1])*(percent-from[0])/(to[0]-from[0])
		}
	}
	return 10 * points[len(points)-1][1]
}
