package cluster

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/internal/volumes"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// PolicyPriorities names the policy of package priorities, which is open-local's.
const PolicyPriorities = "priorities"

const openLocalPlugin = "open-local"

var openLocalIndex = &storageIndex[priorities.Objects, *priorities.Snapshot]{
	hasReports: state.Has[*priorities.NodeLocalStorage],
	readsPods:  true,
	build:      priorities.NewSnapshot,
	pick: func(o *Objects) priorities.Objects {
		return priorities.Objects{
			Nodes: o.Nodes, Pods: o.Pods,
			PersistentVolumeClaims: o.PersistentVolumeClaims, PersistentVolumes: o.PersistentVolumes, StorageClasses: o.StorageClasses,
			NodeLocalStorages: o.NodeLocalStorages, VolumeSnapshots: o.VolumeSnapshots, VolumeSnapshotClasses: o.VolumeSnapshotClasses,
		}
	},
}

var openLocal = &builtIn{
	Policy: framework.Policy{
		Name: PolicyPriorities, Plugins: []framework.Plugin{scoringFilter(openLocalPlugin)}, Extra: true,
		Index: openLocalIndex, NewNode: copyOpenLocalReport,
	},
	evaluate: func(c *framework.Cycle, p *plan) (framework.Evaluation, error) {
		return evaluateOpenLocal(c, c.State, p)
	},
	unjudged: unjudgedOpenLocal,
	validate: func(p *Profile) error { return p.OpenLocal.Validate() },
	readArgs: func(p *Profile, _ string, args []byte) error { return kubejson.Unmarshal(args, &p.OpenLocal) },
}

func evaluateOpenLocal(c *framework.Cycle, s *state.State, p *plan) (framework.Evaluation, error) {
	snapshot, ok := openLocalIndex.in(s, slices.Contains(p.policies, PolicyPriorities))
	if !ok {
		return framework.Evaluation{}, framework.ErrSkip
	}
	e, err := snapshot.Evaluate(c.Pod, p.OpenLocal)
	if err != nil {
		return framework.Evaluation{}, err
	}
	described := describeStorage(c, openLocalPlugin, e)
	described.Explain = framework.ExplainWith(e.Explain, func(x *priorities.Explanation) *int64 { return &x.Score })
	if e.HasFilter() {
		// An inline volume comes and goes with its pod.
		described.After = func(t *framework.Trial) framework.Evaluation {
			if !slices.ContainsFunc(t.Leaving, hasInlineVolume) && !slices.ContainsFunc(t.Arriving, hasInlineVolume) {
				return described
			}
			moved, _ := evaluateOpenLocal(c, t.State(), p) // No other pod can make it fail.
			return moved
		}
	}
	return described, nil
}

func hasInlineVolume(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.CSI != nil })
}

func unjudgedOpenLocal(c *framework.Cycle) (findings []verdict.Finding) {
	s := c.State
	uses := slices.ContainsFunc(c.Pod.Spec.Volumes, func(v v1.Volume) bool { return v.CSI != nil && volumes.IsOpenLocal(v.CSI.Driver) })
	restores := false
	for claim, class := range newVolumesOf(c) {
		if volumes.IsOpenLocal(class.Provisioner) {
			uses, restores = true, restores || claim.Spec.DataSource != nil && claim.Spec.DataSource.Kind == "VolumeSnapshot"
		}
	}
	switch {
	case !uses:
		return nil
	case !state.Has[*priorities.NodeLocalStorage](s):
		return lacks(verdict.EffectUnknown, "open-local's free space: the input has no NodeLocalStorages")
	case !state.Has[*v1.PersistentVolume](s) && hasBoundClaim(s):
		findings = lacks(verdict.EffectUnknown, "the space that open-local's volumes take: the input has no PersistentVolumes")
	}
	if restores && (!state.Has[*priorities.VolumeSnapshot](s) || !state.Has[*priorities.VolumeSnapshotClass](s)) {
		findings = append(findings, lacks(verdict.EffectUnknown, "read-only snapshots: the input lacks VolumeSnapshots or VolumeSnapshotClasses")...)
	}
	return findings
}

// copyOpenLocalReport needs no correction for empty disks, since open-local reports whole sizes.
func copyOpenLocalReport(s *state.State, t *framework.NodeTemplate) func(name string) []state.Object {
	report := state.Get[*priorities.NodeLocalStorage](s, "", t.Node.Name)
	return func(name string) []state.Object {
		if report == nil {
			return nil
		}
		return []state.Object{&priorities.NodeLocalStorage{TypeMeta: report.TypeMeta, ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: report.Spec, Status: report.Status}}
	}
}
