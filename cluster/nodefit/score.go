package nodefit

import (
	"math"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

const maxScore = byrow.MaxScore

// Score rates the nodes in the order given, from 0 to 100. It is the mean of the
// five plugins' scores under kube-scheduler's default weights, rounded down;
// [Evaluation.Explain] has each of them. An unknown node scores 0. Scores are
// relative to the list and mean little for a node that does not fit, so pass
// those that do, all at once.
func (e *Evaluation) Score(nodes []string) []int64 {
	means, _ := e.score(nodes)
	return means
}

// score also returns each plugin's scores.
func (e *Evaluation) score(nodes []string) (means []int64, byPlugin map[string][]int64) {
	var weights int64
	for _, plugin := range []string{byrow.TaintToleration, byrow.NodeAffinity, byrow.NodeResourcesFit, byrow.BalancedAllocation, byrow.ImageLocality} {
		weights += byrow.DefaultWeight(plugin)
	}
	means, byPlugin = make([]int64, len(nodes)), map[string][]int64{}
	for _, s := range e.scorers() {
		byPlugin[s.Plugin] = byrow.ScoreNames(e.nodes, nodes, s.Score)
		for i, score := range byPlugin[s.Plugin] {
			means[i] += score * byrow.DefaultWeight(s.Plugin)
		}
	}
	for i := range means {
		means[i] /= weights
	}
	return means, byPlugin
}

// scorers leaves out the plugins that would give every node 0.
func (e *Evaluation) scorers() []byrow.Scorer {
	scorers := append(make([]byrow.Scorer, 0, 5), byrow.Scorer{Plugin: byrow.TaintToleration, Score: e.scoreTaints})
	if len(e.preferences) > 0 {
		scorers = append(scorers, byrow.Scorer{Plugin: byrow.NodeAffinity, Score: e.scoreAffinity})
	}
	scorers = append(scorers, byrow.Scorer{Plugin: byrow.NodeResourcesFit, Local: !countsDevices(e.scored), Score: e.scoreAllocation})
	if slices.ContainsFunc(e.balanced, func(r request) bool { return r.amount > 0 }) {
		scorers = append(scorers, byrow.Scorer{Plugin: byrow.BalancedAllocation, Local: !countsDevices(e.balanced), Score: e.scoreBalance})
	}
	if slices.ContainsFunc(imagesOf(e.pod), func(image string) bool { return e.index.Usage.Image(image).Len() > 0 }) {
		scorers = append(scorers, byrow.Scorer{Plugin: byrow.ImageLocality, Score: e.scoreImages})
	}
	return scorers
}

// scoreTaints gives 100 to a node without discouraging taints, and 0 to those
// with the most.
func (e *Evaluation) scoreTaints(rows nodeset.Rows, scores []uint8) {
	if e.taints.Any(func(t taintVerdict) bool { return t.discouraging > 0 }) {
		shareOfHighest(rows, scores, func(row int32) int64 { return int64(e.taints.At(row).discouraging) })
	}
	for row := range scores {
		scores[row] = maxScore - scores[row]
	}
}

// scoreAffinity gives 100 to the nodes that meet the most weight of preferences.
func (e *Evaluation) scoreAffinity(rows nodeset.Rows, scores []uint8) {
	shareOfHighest(rows, scores, func(row int32) (weight int64) {
		for i := range e.preferences {
			if p := &e.preferences[i]; p.rows.Has(row) {
				weight += p.weight
			}
		}
		return weight
	})
}

// shareOfHighest scores each row by its value, as a percentage of the highest.
func shareOfHighest(rows nodeset.Rows, scores []uint8, value func(row int32) int64) {
	var highest int64
	for row := range rows.All() {
		highest = max(highest, value(row))
	}
	if highest == 0 {
		return
	}
	for row := range rows.All() {
		scores[row] = uint8(maxScore * value(row) / highest)
	}
}

func (e *Evaluation) scoreAllocation(rows nodeset.Rows, scores []uint8) {
	packs := e.options.ScoringStrategy.Type == MostAllocated
	for row := range rows.All() {
		if e.shape != nil {
			scores[row] = uint8(e.shapedAllocation(row))
		} else {
			scores[row] = uint8(e.allocation(row, packs))
		}
	}
}

// allocation is the weighted mean, over the resources that the node has, of the
// percentage that the pod would leave free, or if packs is set, in use.
func (e *Evaluation) allocation(row int32, packs bool) int64 {
	var sum, weights int64
	for i := range e.scored {
		r := &e.scored[i]
		u := e.usages[r.resource].At(row)
		if r.countDevices != nil { // Only then is the call, which is not inlined, worth its time.
			u = e.scoredUsage(r, row)
		}
		if u.Allocatable == 0 {
			continue
		}
		share := min(max(u.NonZero+r.amount, 0), u.Allocatable)
		if !packs {
			share = u.Allocatable - share
		}
		sum += r.weight * (share * maxScore / u.Allocatable)
		weights += r.weight
	}
	return sum / max(weights, 1)
}

// shapedAllocation is the weighted mean of the shape's scores. Like
// kube-scheduler, it leaves out a resource that scores 0.
func (e *Evaluation) shapedAllocation(row int32) int64 {
	var sum, weights int64
	for i := range e.scored {
		r := &e.scored[i]
		u := e.scoredUsage(r, row)
		if score := e.shape.At(max(u.NonZero+r.amount, 0), u.Allocatable); u.Allocatable > 0 && score > 0 {
			sum += r.weight * score
			weights += r.weight
		}
	}
	return int64(math.Round(float64(sum) / float64(max(weights, 1))))
}

// scoreBalance gives 75 where the pod leaves a node's balance as it is, up to
// 100 where it improves it, and down to 50 where it spoils it.
func (e *Evaluation) scoreBalance(rows nodeset.Rows, scores []uint8) {
	if len(e.balanced) != 2 || countsDevices(e.balanced) {
		e.scoreBalanceOfAny(rows, scores)
		return
	}
	// The default, CPU and memory, gets a loop of its own, which takes half the time.
	first, second := e.balanced[0], e.balanced[1]
	firstUsage, secondUsage := &e.usages[first.resource], &e.usages[second.resource]
	for row := range rows.All() {
		a, b := firstUsage.At(row), secondUsage.At(row)
		var change int64
		if a.Allocatable > 0 && b.Allocatable > 0 {
			before := balanceOfTwo(fraction(a.Requested, a.Allocatable), fraction(b.Requested, b.Allocatable))
			after := balanceOfTwo(fraction(a.Requested+first.amount, a.Allocatable), fraction(b.Requested+second.amount, b.Allocatable))
			change = after - before
		}
		scores[row] = scoreOfChange(change)
	}
}

func (e *Evaluation) scoreBalanceOfAny(rows nodeset.Rows, scores []uint8) {
	before, after := make([]float64, len(e.balanced)), make([]float64, len(e.balanced))
	for row := range rows.All() {
		n := 0
		for i := range e.balanced {
			r := &e.balanced[i]
			if u := e.scoredUsage(r, row); u.Allocatable > 0 {
				before[n], after[n] = fraction(u.Requested, u.Allocatable), fraction(u.Requested+r.amount, u.Allocatable)
				n++
			}
		}
		scores[row] = scoreOfChange(balance(after[:n]) - balance(before[:n]))
	}
}

func scoreOfChange(inBalance int64) uint8 { return uint8(maxScore/2 + (maxScore/2+inBalance)/2) }

func fraction(used, allocatable int64) float64 {
	return float64(min(max(used, 0), allocatable)) / float64(allocatable)
}

// balance is 100 × (1 − the standard deviation of the fractions in use).
func balance(fractions []float64) int64 {
	if len(fractions) == 2 {
		return balanceOfTwo(fractions[0], fractions[1])
	}
	return int64((1 - deviation(fractions)) * maxScore)
}

func balanceOfTwo(a, b float64) int64 { return int64((1 - math.Abs(a-b)/2) * maxScore) }

func deviation(fractions []float64) float64 {
	if len(fractions) < 2 {
		return 0
	}
	var sum, squares float64
	for _, f := range fractions {
		sum += f
	}
	mean := sum / float64(len(fractions))
	for _, f := range fractions {
		// The conversion forbids a fused multiply-add, so that all CPUs agree.
		squares += float64((f - mean) * (f - mean))
	}
	return math.Sqrt(squares / float64(len(fractions)))
}
