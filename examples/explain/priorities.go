package main

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/priorities"
)

func prioritiesByDefault(c *cluster, _ *options) (run bool, skipped string) {
	if c.objects.Has("NodeLocalStorage") {
		return true, ""
	}
	if c.provisionsWith("local.csi.aliyun.com", "yodaplugin.csi.alibabacloud.com") {
		return false, "open-local's free space: the input has no NodeLocalStorages"
	}
	return false, ""
}

func preparePriorities(c *cluster, o *options) (evaluator, error) {
	var settings priorities.Options
	var err error
	if settings.Strategy, err = priorities.ParseStrategy(o.schedulerStrategy); err != nil {
		return nil, usageErrorf("-scheduler-strategy: %w", err)
	}
	if settings.AntiAffinityWeights, err = priorities.ParseAntiAffinityWeights(o.nodeAntiAffinity); err != nil {
		return nil, usageErrorf("-enabled-node-anti-affinity: %w", err)
	}
	objects, err := manifest.Decode[priorities.Objects](c.objects)
	if err != nil {
		return nil, err
	}
	snap := priorities.NewSnapshot(objects)
	return func(pod *v1.Pod) (evaluation, error) {
		eval, err := snap.Evaluate(pod, settings)
		if err != nil {
			return evaluation{}, err
		}
		return evaluation{explain: func(nodes []string) []row {
			return rowsOf(eval.Explain(nodes), func(x *priorities.Explanation) row { return newRow(x.Reason, &x.Score, x) })
		}}, nil
	}, nil
}
