package nodefit

import (
	"math"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/index/usage"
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
	scorers := append(make([]byrow.Scorer, 0, 5), byrow.Scorer{Plugin: byrow.TaintToleration, Uniform: !e.taints.Any(isDiscouraged), Score: e.scoreTaints})
	if len(e.preferences) > 0 {
		scorers = append(scorers, byrow.Scorer{Plugin: byrow.NodeAffinity, Score: e.scoreAffinity})
	}
	scorers = append(scorers, byrow.Scorer{Plugin: byrow.NodeResourcesFit, Local: !countsDevices(e.scored), Score: e.scoreAllocation})
	if slices.ContainsFunc(e.balanced, func(r request) bool { return r.amount > 0 }) {
		scorers = append(scorers, byrow.Scorer{Plugin: byrow.BalancedAllocation, Local: !countsDevices(e.balanced), Span: e.balanceSpan(), Score: e.scoreBalance})
	}
	if slices.ContainsFunc(imagesOf(e.pod), func(image string) bool { return e.index.Usage.Image(image).Len() > 0 }) {
		scorers = append(scorers, byrow.Scorer{Plugin: byrow.ImageLocality, Score: e.scoreImages})
	}
	return scorers
}

// scoreTaints gives 100 to a node without discouraging taints, and 0 to those
// with the most.
func (e *Evaluation) scoreTaints(rows nodeset.Rows, scores []uint8) {
	if !e.taints.Any(isDiscouraged) {
		byrow.Fill(scores, maxScore)
		return
	}
	shareOfHighest(rows, scores, func(row int32) int64 { return int64(e.taints.At(row).discouraging) })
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
	allocation := e.allocation
	if e.shape != nil {
		allocation = e.shapedAllocation
	} else if areUsualPair(e.scored) {
		e.sweepAllocation(rows, scores)
		return
	}
	for row := range rows.All() {
		scores[row] = uint8(allocation(row))
	}
}

func (e *Evaluation) packs() bool { return e.options.ScoringStrategy.Type == MostAllocated }

// allocation is the weighted mean of the percentages, over the resources that the node has.
func (e *Evaluation) allocation(row int32) int64 {
	var sum, weights int64
	packs := e.packs()
	for i := range e.scored {
		r := &e.scored[i]
		u := e.usages[r.resource].At(row)
		if r.countDevices != nil { // Only then is the call, which is not inlined, worth its time.
			u = e.scoredUsage(r, row)
		}
		if u.Allocatable == 0 {
			continue
		}
		sum += r.weight * percentage(&u, r.amount, packs)
		weights += r.weight
	}
	return sum / max(weights, 1)
}

// percentage is how much of a resource the pod would leave free, or if packs is set, in use.
func percentage(u *usage.Usage, amount int64, packs bool) int64 {
	share := min(max(u.NonZero+amount, 0), u.Allocatable)
	if !packs {
		share = u.Allocatable - share
	}
	// Floats divide twice as fast. Below 64Ti they hold both sides exactly, and no
	// quotient is near enough to the next whole number to be rounded up to it.
	if u.Allocatable < 1<<46 {
		return int64(float64(share*maxScore) / float64(u.Allocatable))
	}
	return share * maxScore / u.Allocatable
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

// scoreBalance gives 75 where the pod leaves a node's balance as it is, up to 100 where
// it improves it, and down to 50 where it makes it worse.
func (e *Evaluation) scoreBalance(rows nodeset.Rows, scores []uint8) {
	if areUsualPair(e.balanced) {
		e.sweepBalance(rows, scores)
		return
	}
	before, after := make([]float64, len(e.balanced)), make([]float64, len(e.balanced))
	for row := range rows.All() {
		n := 0
		for i := range e.balanced {
			r := &e.balanced[i]
			if u := e.scoredUsage(r, row); u.Allocatable > 0 {
				before[n], after[n] = fraction(&u, 0), fraction(&u, r.amount)
				n++
			}
		}
		scores[row] = scoreOfChange(balance(after[:n]) - balance(before[:n]))
	}
}

// balanceSpan bounds how far apart scoreBalance can put two nodes, or returns 0. A pod that
// takes at most a tenth of any node's CPU and memory moves no balance by more than 5, and
// 1 more for rounding.
func (e *Evaluation) balanceSpan() int64 {
	if !areUsualPair(e.balanced) {
		return 0
	}
	var share float64
	for _, r := range e.balanced {
		share = max(share, fraction(&usage.Usage{Allocatable: e.usages[r.resource].Smallest()}, r.amount))
	}
	const floatError = 1e-9
	change := min(int64(share*maxScore/2+floatError)+1, maxScore/2)
	return int64(scoreOfChange(change) - scoreOfChange(-change))
}

func scoreOfChange(inBalance int64) uint8 { return uint8(maxScore/2 + (maxScore/2+inBalance)/2) }

// fraction is how much of a resource is in use with this amount more, from 0 to 1.
func fraction(u *usage.Usage, more int64) float64 {
	return float64(max(min(u.Requested, u.Allocatable-more)+more, 0)) / float64(u.Allocatable)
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
