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

// reportDeletedClaim notes the data that goes with a claim, as under a StatefulSet's retention policy.
func (sim *Simulation) reportDeletedClaim(claim *v1.PersistentVolumeClaim) {
	before := state.Get[*v1.PersistentVolumeClaim](sim.start, claim.Namespace, claim.Name)
	if before == nil || before.Spec.VolumeName == "" || claims.IsEphemeral(claim) {
		return
	}
	message := "it is deleted, and its data too unless its volume is retained"
	if volume := sim.volumeOf(before); volume != nil {
		if volume.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimDelete {
			return
		}
		message = "it is deleted, and with it the data in the volume " + volume.Name
	}
	sim.report(verdict.Finding{Code: verdict.VolumeLost, Object: state.RefOf(claim).String(), Effect: verdict.EffectNone, Message: message})
}

// reportLostVolumes reports the local volumes of nodes that have been removed.
func (sim *Simulation) reportLostVolumes(removed []string) {
	if len(removed) == 0 {
		return
	}
	effect := verdict.EffectNo
	if sim.Force {
		effect = verdict.EffectNone
	} else if sim.lacksVolumes() {
		sim.report(verdict.NotChecked(verdict.MissingKind, verdict.EffectUnknown, "whether a removed node has a local volume, as there are bound claims but no PersistentVolumes"))
	}
	local := claims.LocalVolumes(state.All[*v1.PersistentVolume](sim.start), sim.start.Nodes)
	for _, node := range removed {
		for _, volume := range local[node] {
			if !sim.isStillWanted(volume) {
				continue
			}
			lost := verdict.Finding{Code: verdict.VolumeLost, Object: state.Ref{Kind: "Node", Name: node}.String(), Effect: effect}
			lost.Message = fmt.Sprintf("it is removed, and no other node can reach the volume %s of the claim %s", volume.Name, claims.Ref(volume))
			sim.report(lost)
		}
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

// isStillWanted reports whether a volume has a claim that outlives its pod, and that the change has not deleted.
func (sim *Simulation) isStillWanted(volume *v1.PersistentVolume) bool {
	ref := claims.Ref(volume)
	if state.Get[*v1.PersistentVolumeClaim](sim.start, ref.Namespace, ref.Name) == nil {
		return volume.Status.Phase == v1.VolumeBound // The input may leave out claims.
	}
	claim := state.Get[*v1.PersistentVolumeClaim](sim.state, ref.Namespace, ref.Name)
	return claims.MadeFor(volume, claim) && !claims.IsEphemeral(claim)
}

// doubtControlPlane reports if the nodes that have just failed or gone were needed to run the
// control plane. Its etcd works only while more than half of its members do.
func (sim *Simulation) doubtControlPlane(lost []string) {
	if !slices.ContainsFunc(lost, func(name string) bool {
		return sim.start.Node(name) != nil && object.IsControlPlane(sim.start.Node(name))
	}) {
		return
	}
	members := slices.DeleteFunc(sim.state.Nodes(), func(node *v1.Node) bool { return !object.IsControlPlane(node) })
	if up := len(slices.DeleteFunc(slices.Clone(members), controllers.IsDown)); 2*up <= len(members) {
		sim.report(verdict.Finding{
			Code: verdict.ControlPlane, Effect: verdict.EffectUnknown,
			Message: fmt.Sprintf("too few nodes of the control plane are left to be sure that it works (%d), and without it no pod is replaced", up),
		})
	}
}
