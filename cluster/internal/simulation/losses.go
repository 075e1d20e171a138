package simulation

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/controllers"
	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
)

// This file reports what a change costs besides pods: data, and the control plane.

// EmptyDirs names the volumes whose data goes with a pod.
func EmptyDirs(p *v1.Pod) (names []string) {
	for i := range p.Spec.Volumes {
		if volume := &p.Spec.Volumes[i]; volume.EmptyDir != nil && !podstate.Finished(p) {
			names = append(names, volume.Name)
		}
	}
	return names
}

// reportDataOf notes the data that the replacement of a pod will not have.
func (sim *Simulation) reportDataOf(p *v1.Pod, cause string) {
	note := func(code verdict.Code, format string, volumes []string) {
		if len(volumes) > 0 {
			message := fmt.Sprintf(format, cause, strings.Join(volumes, ", "))
			sim.report(verdict.Finding{Code: code, Object: state.RefOf(p).String(), Effect: verdict.EffectNone, Message: message})
		}
	}
	note(verdict.DataLost, "%s, and the data in its emptyDir %s is lost", EmptyDirs(p))
	note(verdict.DataLeft, "%s, and the data in its hostPath volume %s does not move to another node", claims.HostPathData(p, func(claim string) *v1.PersistentVolume {
		return sim.volumeOf(state.Get[*v1.PersistentVolumeClaim](sim.state, p.Namespace, claim))
	}))
}

// volumeOf returns nil if the claim is nil, or if the state has no volume for it.
func (sim *Simulation) volumeOf(claim *v1.PersistentVolumeClaim) *v1.PersistentVolume {
	if claim == nil {
		return nil
	}
	return state.Get[*v1.PersistentVolume](sim.state, "", claim.Spec.VolumeName)
}

// releaseVolume follows the deletion of a claim, as under a StatefulSet's retention policy, and
// notes the data that goes with it.
func (sim *Simulation) releaseVolume(claim *v1.PersistentVolumeClaim) {
	before := sim.claimAtStart(claim.Namespace, claim.Name)
	if before == nil || before.Spec.VolumeName == "" || claims.IsEphemeral(claim) {
		return
	}
	message := "it is deleted, and its data too unless its volume is retained"
	if volume := sim.volumeOf(before); volume != nil {
		released := *volume
		released.Status.Phase = v1.VolumeReleased
		if sim.state = sim.state.Put(&released); volume.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimDelete {
			return
		}
		message = "it is deleted, and with it the data in the volume " + volume.Name
	}
	sim.report(verdict.Finding{Code: verdict.VolumeLost, Object: state.RefOf(claim).String(), Effect: verdict.EffectNone, Message: message})
}

func (sim *Simulation) claimAtStart(namespace, name string) *v1.PersistentVolumeClaim {
	return state.Get[*v1.PersistentVolumeClaim](sim.start, namespace, name)
}

// reportLostVolumes reports the local volumes of nodes that have been removed.
func (sim *Simulation) reportLostVolumes(removed []string) {
	if len(removed) == 0 {
		return
	}
	if !sim.Force && sim.lacksVolumes() {
		sim.report(verdict.NotChecked(verdict.MissingKind, verdict.EffectUnknown, "whether a removed node has a local volume, as there are bound claims but no PersistentVolumes"))
	}
	for _, volume := range claims.LocalVolumes(state.All[*v1.PersistentVolume](sim.state), sim.start.Nodes, sim.claimAtStart) {
		isNew := state.Get[*v1.PersistentVolume](sim.start, "", volume.Name) == nil
		if isNew || slices.ContainsFunc(volume.Nodes, func(name string) bool { return sim.state.Node(name) != nil }) {
			continue
		}
		lost := verdict.Finding{Code: verdict.VolumeLost, Object: state.Ref{Kind: "Node", Name: volume.Nodes[0]}.String(), Effect: verdict.EffectNo}
		lost.Message = fmt.Sprintf("it is removed, and no other node can reach the volume %s of the claim %s", volume.Name, claims.Ref(volume.PersistentVolume))
		if volume.Status.Phase == v1.VolumeReleased {
			lost.Message += ", which was deleted"
		}
		if sim.Force || volume.Status.Phase == v1.VolumeReleased {
			lost.Effect = verdict.EffectNone
		}
		sim.report(lost)
	}
}

func (sim *Simulation) lacksVolumes() bool {
	if state.Has[*v1.PersistentVolume](sim.start) {
		return false
	}
	for claim := range state.All[*v1.PersistentVolumeClaim](sim.start) {
		if claims.Bound(claim) {
			return true
		}
	}
	return false
}

// doubtControlPlane reports if the nodes that have just failed or gone were needed to run the
// control plane. Its etcd works only while more than half of its members do.
func (sim *Simulation) doubtControlPlane(lost []string) {
	ranIt := func(name string) bool {
		node := sim.start.Node(name)
		return node != nil && object.IsControlPlane(node)
	}
	if !slices.ContainsFunc(lost, ranIt) {
		return
	}
	members := slices.DeleteFunc(sim.state.Nodes(), func(node *v1.Node) bool { return !object.IsControlPlane(node) })
	if up := len(slices.DeleteFunc(slices.Clone(members), controllers.IsDown)); 2*up <= len(members) {
		sim.report(verdict.Finding{
			Code: verdict.ControlPlane, Effect: verdict.EffectUnknown,
			Message: fmt.Sprintf("the control plane may stop, with %d of its nodes up and %d down, and then no pod is replaced", up, len(members)-up),
		})
	}
}
