package main

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/priorities"
)

const noOpenLocalReports = "open-local's free space: the input has no NodeLocalStorages"

func prioritiesByDefault(c *cluster, _ *options) (run bool, skipped string) {
	if c.objects.Has("NodeLocalStorage") {
		return true, ""
	}
	if c.provisionsWith("local.csi.aliyun.com", "yodaplugin.csi.alibabacloud.com") {
		return false, noOpenLocalReports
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
	snap, gaps := priorities.NewSnapshot(objects), prioritiesGaps(objects)
	return func(pod *v1.Pod) (evaluation, error) {
		eval, err := snap.Evaluate(pod, settings)
		if err != nil {
			return evaluation{}, err
		}
		result := evaluation{
			explain: func(nodes []string) []row {
				return rowsOf(eval.Explain(nodes), func(x *priorities.Explanation) row { return newRow(x.Reason, &x.Score, x) })
			},
			silent: !eval.HasFilter() && !eval.HasScore(),
		}
		if eval.HasFilter() {
			result.notChecked = gaps
		}
		return result, nil
	}, nil
}

// prioritiesGaps names what a dump lacks for the objects that it does have.
func prioritiesGaps(o priorities.Objects) (gaps []string) {
	if len(o.NodeLocalStorages) == 0 {
		gaps = append(gaps, noOpenLocalReports)
	}
	if len(o.PersistentVolumes) == 0 && hasBoundClaim(o.PersistentVolumeClaims) {
		gaps = append(gaps, "the space that open-local's volumes take: the input has no PersistentVolumes")
	}
	awaitsRestore := func(claim *v1.PersistentVolumeClaim) bool {
		return claim.Status.Phase != v1.ClaimBound && claim.Spec.DataSource != nil && claim.Spec.DataSource.Kind == "VolumeSnapshot"
	}
	if (len(o.VolumeSnapshots) == 0 || len(o.VolumeSnapshotClasses) == 0) && slices.ContainsFunc(o.PersistentVolumeClaims, awaitsRestore) {
		gaps = append(gaps, "read-only snapshots: the input lacks VolumeSnapshots or VolumeSnapshotClasses")
	}
	return gaps
}
