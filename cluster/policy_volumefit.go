package cluster

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/cluster/volumefit"
	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/index/core"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// PolicyVolumeFit names the policy of package volumefit.
const PolicyVolumeFit = "volumefit"

var volumeFitIndex = newSharedIndex(new(volumefit.Snapshot), func(o *Objects) volumefit.Objects {
	return volumefit.Objects{
		PersistentVolumeClaims: o.PersistentVolumeClaims, PersistentVolumes: o.PersistentVolumes, StorageClasses: o.StorageClasses,
		CSIDrivers: o.CSIDrivers, CSIStorageCapacities: o.CSIStorageCapacities,
		CSINodes: o.CSINodes, VolumeAttachments: o.VolumeAttachments,
	}
})

var volumeFit = &builtIn{
	Policy: framework.Policy{
		Name: PolicyVolumeFit,
		Plugins: []framework.Plugin{
			{Name: byrow.VolumeRestrictions, Filters: true},
			{Name: byrow.NodeVolumeLimits, Filters: true},
			scoringFilter(byrow.VolumeBinding),
			{Name: byrow.VolumeZone, Filters: true},
		},
		Index: volumeFitIndex,
		Prepare: func(s *state.State, pod *v1.Pod) (*v1.Pod, []state.Object) {
			return pod, state.AsObjects(volumes.EphemeralClaims(s, pod))
		},
		Release: volumes.Release,
		NewNode: func(s *state.State, t *framework.NodeTemplate) func(string) []state.Object {
			csiNode, capacities := volumes.NewCSINode(s, t.Node), volumes.EmptyCapacities(s, t.Node, t.Relabel)
			return func(name string) []state.Object { return append(csiNode(name), capacities(name)...) }
		},
	},
	evaluate:  evaluateVolumeFit,
	validate:  func(p *Profile) error { return p.VolumeFit.Validate() },
	configure: func(p *Profile, _ *schedconfig.Profile) { byrow.SetPreFilters(&p.VolumeFit, p.preFilters) },
	readArgs: func(p *Profile, plugin string, args []byte) error {
		if plugin != byrow.VolumeBinding {
			return nil
		}
		return kubejson.Unmarshal(args, &p.VolumeFit)
	},
	disableFilter: func(p *Profile, plugin string) {
		p.VolumeFit.DisabledFilters = append(slices.Clip(p.VolumeFit.DisabledFilters), plugin)
	},
}

func evaluateVolumeFit(c *framework.Cycle, p *plan) (framework.Evaluation, error) {
	e, err := core.Over(volumeFitIndex.in(c.State), &c.State.Core).Evaluate(c.Pod, p.VolumeFit)
	if err != nil {
		return framework.Evaluation{}, err
	}
	described := framework.Incrementally(e, func(e *volumefit.Evaluation) framework.Evaluation {
		return framework.Evaluation{
			Plugins: byrow.Of(e),
			Explain: framework.ExplainWith(e.Explain, func(x *volumefit.Explanation) *int64 { return &x.Score }),
		}
	})
	described.WithReplica = nil // A placed pod binds its claims, and an evaluation cannot be updated for that.
	described.Findings = func() (findings []verdict.Finding) {
		for _, gap := range described.Gaps {
			findings = append(findings, verdict.NotChecked(verdict.MissingKind, unknownIf(gap.Decisive), gap.What))
		}
		return findings
	}
	described.Reserve = func(node string) ([]state.Object, error) {
		return volumes.Reserve(c.State, c.Pod, node, func() map[string]string {
			if described.Volumes == nil {
				return nil
			}
			return described.Volumes(c.State.Core.Nodes.Row(node))
		}), nil
	}
	// A volume that the pod shares with another counts against no limit while that one stays.
	described.MayNeed = func(pods []*v1.Pod) bool {
		return core.Attachable(c.Pod) > 0 && slices.ContainsFunc(pods, func(other *v1.Pod) bool { return sharesAClaim(c.Pod, other) })
	}
	described.MayBeHelpedBy = func(m framework.Move) bool { return usesStorage(m.Pod) && (m.Left || sharesAClaim(c.Pod, m.Pod)) }
	return described, nil
}

// sharesAClaim also assumes that two pods share a disk if both name disks without a claim.
func sharesAClaim(a, b *v1.Pod) bool {
	return slices.ContainsFunc(a.Spec.Volumes, func(own v1.Volume) bool {
		return slices.ContainsFunc(b.Spec.Volumes, func(other v1.Volume) bool {
			if own.PersistentVolumeClaim != nil && other.PersistentVolumeClaim != nil {
				return a.Namespace == b.Namespace && own.PersistentVolumeClaim.ClaimName == other.PersistentVolumeClaim.ClaimName
			}
			return isInlineDisk(&own) && (isInlineDisk(&other) || other.PersistentVolumeClaim != nil) || isInlineDisk(&other) && own.PersistentVolumeClaim != nil
		})
	})
}

func isInlineDisk(v *v1.Volume) bool {
	return core.IsDisk(v) || v.AzureDisk != nil || v.Cinder != nil || v.PortworxVolume != nil
}

func usesStorage(pod *v1.Pod) bool {
	return claims.AnyIn(pod) || slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.CSI != nil || isInlineDisk(&v) })
}
