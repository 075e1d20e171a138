package priorities

import (
	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
	"github.com/schedpolicy/schedpolicy/internal/storage/placement"
)

// An update is a snapshot in the making.
type update struct {
	Snapshot
	batch   *immutable.Batch
	changes *placement.Update
}

func (s *Snapshot) updated(change func(*update)) *Snapshot {
	u := &update{Snapshot: *s, batch: new(immutable.Batch)}
	u.ledger.Update(u.batch, u.policy(), func(changes *placement.Update) {
		u.changes = changes
		change(u)
	})
	return new(u.Snapshot)
}

func (u *update) put(objects Objects) {
	for node := range object.NonNil(objects.Nodes) {
		u.setHostname(node.Name, node.Labels[v1.LabelHostname])
	}
	for report := range object.NonNil(objects.NodeLocalStorages) {
		u.changes.PutReport(report.Name, report.pools())
		if report.Spec.SPDKConfig.DeviceType != "" {
			u.spdkNodes.Set(u.batch, report.Name, true)
		} else {
			u.spdkNodes.Delete(u.batch, report.Name)
		}
	}
	for pod := range object.NonNil(objects.Pods) {
		u.putPod(pod, pod.Spec.NodeName)
	}
	for snapshot := range object.NonNil(objects.VolumeSnapshots) {
		u.volumeSnapshots.Set(u.batch, object.Key(snapshot), snapshot.Spec)
	}
	for class := range object.NonNil(objects.VolumeSnapshotClasses) {
		u.readOnly.Set(u.batch, class.Name, class.Parameters[readOnlyKey] == "true")
	}
	u.changes.Put(objects.common())
	u.recomputeRestores(objects)
}

func (u *update) delete(objects Objects) {
	for node := range object.NonNil(objects.Nodes) {
		u.setHostname(node.Name, "")
	}
	for report := range object.NonNil(objects.NodeLocalStorages) {
		u.changes.DeleteReport(report.Name)
		u.spdkNodes.Delete(u.batch, report.Name)
	}
	for pod := range object.NonNil(objects.Pods) {
		u.changes.DeletePod(object.Key(pod))
	}
	for snapshot := range object.NonNil(objects.VolumeSnapshots) {
		u.volumeSnapshots.Delete(u.batch, object.Key(snapshot))
	}
	for class := range object.NonNil(objects.VolumeSnapshotClasses) {
		u.readOnly.Delete(u.batch, class.Name)
	}
	u.changes.Delete(objects.common())
	u.recomputeRestores(objects)
}

func (u *update) setHostname(node, hostname string) {
	for _, affected := range u.hostnames.set(u.batch, node, hostname) {
		u.changes.RecomputeNode(affected)
	}
}

// recomputeRestores follows up a change to volume snapshots, since a claim takes no
// space if it is restored from a read-only one.
func (u *update) recomputeRestores(changed Objects) {
	if len(changed.VolumeSnapshots)+len(changed.VolumeSnapshotClasses) > 0 {
		u.changes.RecomputeClaims()
	}
}

func (u *update) putPod(pod *v1.Pod, node string) {
	var inline []placement.Demand
	for volume := range inlineVolumes(pod) {
		if v, err := parseInline(volume); err == nil {
			inline = append(inline, placement.NewDemand(v))
		}
	}
	switch {
	case node == "" || len(inline) == 0:
		u.changes.DeletePod(object.Key(pod))
	case podstate.Finished(pod):
		u.changes.PutPod(object.Key(pod), node, nil)
	default:
		u.changes.PutPod(object.Key(pod), node, inline)
	}
}
