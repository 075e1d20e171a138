package nodefit_test

import (
	"testing"

	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestScores(t *testing.T) {
	const fit, balance = "NodeResourcesFit", "NodeResourcesBalancedAllocation"
	// With this pod, a would have 25% of its CPU and memory requested, and b 75% and 25%.
	loaded := func(options string) question {
		return question{
			nodes: nodes{cf.Node("a", ""), cf.Node("b", "")}, pods: pods{cf.Pod("old", "b", requests("cpu: 2, memory: 0"))},
			pod: requests("cpu: 1, memory: 2Gi"), options: options,
		}
	}
	shaped := func(points string) question {
		return loaded("scoringStrategy: {type: RequestedToCapacityRatio, shape: [" + points + "]}")
	}
	const withGPUs = "scoringStrategy: {resources: [{name: cpu}, {name: example.com/gpu}]}"
	gpuNodes := nodes{cf.Node("a", "", "status: {allocatable: {example.com/gpu: 2}}")}
	discouraged := func(keys ...string) string {
		taints := ""
		for _, key := range keys {
			taints += "{key: " + key + ", effect: PreferNoSchedule}, "
		}
		return "spec: {taints: [" + taints + "]}"
	}
	const hasImage = "status: {images: [{names: ['web:latest'], sizeBytes: 1048576000}]}" // 1000Mi
	for name, c := range map[string]struct {
		question
		plugin string
		want   []int64
	}{
		"LeastAllocated":           {loaded(""), fit, []int64{75, 50}},
		"MostAllocated":            {loaded("scoringStrategy: {type: MostAllocated}"), fit, []int64{25, 50}},
		"weights":                  {loaded("scoringStrategy: {resources: [{name: cpu, weight: 3}, {name: memory}]}"), fit, []int64{75, 37}},
		"a shape":                  {shaped("{utilization: 0, score: 0}, {utilization: 50, score: 10}"), fit, []int64{50, 75}},
		"a shape leaves out zeros": {shaped("{utilization: 0, score: 10}, {utilization: 50, score: 0}"), fit, []int64{50, 50}},
		"assumed requests":         {question{pod: requests("")}, fit, []int64{97}},
		"an explicit zero":         {question{pod: requests("cpu: 0, memory: 0")}, fit, []int64{100}},
		"GPUs that are wanted":     {question{nodes: gpuNodes, pod: requests("cpu: 1, example.com/gpu: 2"), options: withGPUs}, fit, []int64{37}},
		"GPUs that are not":        {question{nodes: gpuNodes, pod: requests("cpu: 1"), options: withGPUs}, fit, []int64{75}},
		"pod-level is overlooked":  {question{pod: requests("cpu: 1, memory: 2Gi") + ", resources: {requests: {cpu: 4}}"}, fit, []int64{75}},
		"a placed pod's pod-level request and resize": {question{
			pods: pods{cf.Pod("old", "a", "containers: [{name: c}, {name: d}], resources: {requests: {memory: 2Gi}}",
				"status: {containerStatuses: [{name: c, allocatedResources: {cpu: 1}}]}")},
			pod: requests("cpu: 0, memory: 0"),
		}, fit, []int64{75}},

		"balance unchanged": {loaded(""), balance, []int64{75, 75}},
		"balance spoiled":   {question{pod: requests("cpu: 4")}, balance, []int64{50}},
		"balance restored":  {question{pods: pods{cf.Pod("old", "a", requests("cpu: 4"))}, pod: requests("memory: 8Gi")}, balance, []int64{100}},
		"balance of three": {question{pod: requests("cpu: 4, memory: 4Gi"), nodes: nodes{cf.Node("a", "", "status: {allocatable: {ephemeral-storage: 1Gi}}")},
			options: "balancedResources: [cpu, memory, ephemeral-storage]"}, balance, []int64{54}}, // 1, ½ and 0 deviate by 0.41
		"balance without memory": {question{nodes: nodes{cf.Node("a", "", "status: {allocatable: {memory: 0}}")}, pod: requests("cpu: 4")}, balance, []int64{75}},
		"nothing to balance":     {question{pod: requests("")}, balance, []int64{0}},

		"discouraging taints": {question{
			nodes: nodes{cf.Node("a", "", discouraged("tolerated")), cf.Node("b", "", discouraged("p")), cf.Node("c", "", discouraged("p", "q", "r"))},
			pod:   "tolerations: [{key: tolerated}]",
		}, "TaintToleration", []int64{100, 67, 0}},
		"own and added preferences": {question{
			nodes:   nodes{cf.Node("a", "disk: ssd, rack: one"), cf.Node("b", "disk: ssd"), cf.Node("c", "")},
			pod:     affinity(preferred("{weight: 10, preference: {matchExpressions: [{key: disk, operator: Exists}]}}, {weight: 50, preference: {}}")),
			options: "addedAffinity: " + preferred("{weight: 30, preference: {matchExpressions: [{key: rack, operator: Exists}]}}"),
		}, "NodeAffinity", []int64{100, 25, 0}},

		"an image on every node": {question{nodes: nodes{cf.Node("a", "", hasImage)}, pod: "containers: [{image: web}]"}, "ImageLocality", []int64{100}},
		"an image on half":       {question{nodes: nodes{cf.Node("a", "", hasImage), cf.Node("b", "")}, pod: "containers: [{image: web}]"}, "ImageLocality", []int64{48, 0}},
		"an image volume, one of two images": {question{
			nodes: nodes{cf.Node("a", "", hasImage)}, pod: "containers: [{image: other}], volumes: [{image: {reference: web}}]",
		}, "ImageLocality", []int64{49}},
		"the first node's size holds": {question{
			nodes: nodes{cf.Node("b", "", "status: {images: [{names: ['web:latest'], sizeBytes: 1}]}"), cf.Node("a", "", hasImage)}, pod: "containers: [{image: web}]",
		}, "ImageLocality", []int64{100, 100}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []int64
			for _, x := range c.explain(t) {
				got = append(got, x.Scores[c.plugin])
			}
			cf.Same(t, c.plugin, got, c.want)
		})
	}
}

func TestScoreIsTheMeanUnderTheDefaultWeights(t *testing.T) {
	eval := question{pod: requests("cpu: 1, memory: 2Gi")}.evaluate(t)
	cf.Same(t, "scores", eval.Score([]string{"unknown", "a"}), []int64{0, (3*100 + 75 + 75) / 8})
}
