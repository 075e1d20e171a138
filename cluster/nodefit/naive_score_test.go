package nodefit_test

import (
	"math"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/schedpolicy/schedpolicy/cluster/nodefit"
	"github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// pluginScores are one node's.
type pluginScores struct{ Taints, Affinity, Allocation, Balance, Images int64 }

func (s pluginScores) mean() int64 {
	return (3*s.Taints + 2*s.Affinity + s.Allocation + s.Balance + s.Images) / 8
}

func (n naive) scores(node *v1.Node, candidates []*v1.Node) pluginScores {
	ofHighest := func(value func(*v1.Node) int64) int64 {
		highest := int64(1)
		for _, other := range candidates {
			highest = max(highest, value(other))
		}
		return 100 * value(node) / highest
	}
	return pluginScores{
		Taints:     100 - ofHighest(func(node *v1.Node) int64 { return n.untolerated(node, v1.TaintEffectPreferNoSchedule) }),
		Affinity:   ofHighest(n.preferredWeight),
		Allocation: n.allocation(node), Balance: n.balance(node), Images: n.images(node),
	}
}

func (n naive) preferredWeight(node *v1.Node) int64 {
	terms, err := nodeaffinity.NewPreferredSchedulingTerms(slices.Concat(
		n.ownAffinity().PreferredDuringSchedulingIgnoredDuringExecution, n.addedAffinity().PreferredDuringSchedulingIgnoredDuringExecution))
	if err != nil {
		panic(err)
	}
	return terms.Score(node)
}

// scored leaves out what the node has none of, and special resources that the pod
// does not want.
func (n naive) scored(node *v1.Node, name v1.ResourceName) bool {
	basic := name == v1.ResourceCPU || name == v1.ResourceMemory || name == v1.ResourceEphemeralStorage
	return amountOf(node.Status.Allocatable, name) > 0 && (basic || request(n.pod, name, false) > 0)
}

func (n naive) allocation(node *v1.Node) int64 {
	strategy := n.options.ScoringStrategy
	if strategy.Resources == nil {
		strategy.Resources = []nodefit.ResourceWeight{{Name: v1.ResourceCPU}, {Name: v1.ResourceMemory}}
	}
	var line [][2]int64
	for _, p := range strategy.Shape {
		line = append(line, [2]int64{int64(p.Utilization), int64(p.Score)})
	}
	// For the pod to place, this score overlooks pod-level requests and resizes.
	containersOnly := &v1.Pod{Spec: n.pod.Spec}
	containersOnly.Spec.Resources = nil
	var sum, weights int64
	for _, r := range strategy.Resources {
		if !n.scored(node, r.Name) {
			continue
		}
		allocatable := amountOf(node.Status.Allocatable, r.Name)
		used := min(n.requested(node, r.Name, true)+request(containersOnly, r.Name, true), allocatable)
		score := 100 * (allocatable - used) / allocatable
		switch strategy.Type {
		case nodefit.MostAllocated:
			score = 100 * used / allocatable
		case nodefit.RequestedToCapacityRatio:
			score = clusterfixture.OnLine(line, used, allocatable)
		}
		if score > 0 || line == nil {
			sum, weights = sum+score*max(r.Weight, 1), weights+max(r.Weight, 1)
		}
	}
	if line != nil {
		sum += weights / 2 // to the nearest
	}
	return sum / max(weights, 1)
}

func (n naive) balance(node *v1.Node) int64 {
	names := n.options.BalancedResources
	if names == nil {
		names = []v1.ResourceName{v1.ResourceCPU, v1.ResourceMemory}
	}
	if !slices.ContainsFunc(names, func(name v1.ResourceName) bool { return request(n.pod, name, false) > 0 }) {
		return 0
	}
	var before, after []float64
	for _, name := range names {
		if n.scored(node, name) {
			used, allocatable := n.requested(node, name, false), float64(amountOf(node.Status.Allocatable, name))
			before = append(before, min(1, float64(used)/allocatable))
			after = append(after, min(1, float64(used+request(n.pod, name, false))/allocatable))
		}
	}
	return 50 + (50+evenness(after)-evenness(before))/2
}

func evenness(fractions []float64) int64 {
	var sum, squares float64
	for _, f := range fractions {
		sum += f
	}
	count := float64(max(len(fractions), 1))
	for _, f := range fractions {
		squares += float64((f - sum/count) * (f - sum/count))
	}
	deviation := math.Sqrt(squares / count)
	if len(fractions) == 2 { // The same except for rounding, in which kube-scheduler is followed.
		deviation = math.Abs(fractions[0]-fractions[1]) / 2
	}
	return int64(100 * (1 - deviation))
}

func (n naive) images(node *v1.Node) int64 {
	var wanted []string
	for _, c := range slices.Concat(n.pod.Spec.InitContainers, n.pod.Spec.Containers) {
		wanted = append(wanted, c.Image)
	}
	for _, volume := range n.pod.Spec.Volumes {
		if volume.Image != nil {
			wanted = append(wanted, volume.Image.Reference)
		}
	}
	var bytes int64
	for _, name := range wanted {
		if !strings.Contains(path.Base(name), ":") {
			name += ":latest"
		}
		holders := slices.DeleteFunc(slices.Clone(n.Nodes), func(other *v1.Node) bool { return imageSize(other, name) == 0 })
		bytes += int64(float64(imageSize(node, name)) * (float64(len(holders)) / float64(len(n.Nodes))))
	}
	low, high := int64(23<<20), int64(len(wanted))*1000<<20
	return 100 * (min(max(bytes, low), high) - low) / (high - low)
}

func imageSize(node *v1.Node, name string) int64 {
	for _, image := range node.Status.Images {
		if slices.Contains(image.Names, name) {
			return image.SizeBytes
		}
	}
	return 0
}
