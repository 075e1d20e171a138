package openlocal

import (
	"encoding/json"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/priorities"
)

// allocationKey is the pod annotation from which open-local learns each claim's
// pool. Its controller copies that to the new volume, which without it does not mount.
const allocationKey = "csi.aliyun.com/pod-pvc-migrate"

// allocations are the annotation's value, in open-local's format.
type allocations struct {
	// ByClaim is keyed by namespace/name.
	ByClaim map[string]allocation `json:"pvcAllocates"`
}

type allocation struct {
	Claim       string          `json:"pvcName"`
	Namespace   string          `json:"pvcNameSpace"`
	VolumeGroup string          `json:"vgName"`
	Device      string          `json:"deviceName"`
	Kind        priorities.Kind `json:"volumeType"`
}

// allocationAnnotation returns nothing if the driver needs to be told nothing: an
// inline volume names its own group, and the format has no place for a mount point.
func allocationAnnotation(pod *v1.Pod, reservation *priorities.Reservation) (map[string]string, error) {
	byClaim := map[string]allocation{}
	for _, volume := range reservation.Volumes {
		a := allocation{Claim: volume.Name, Namespace: pod.Namespace, Kind: volume.Kind}
		switch {
		case volume.Inline:
			continue
		case volume.Kind == priorities.KindLVM:
			a.VolumeGroup = volume.Pool
		case volume.Kind == priorities.KindDevice:
			a.Device = volume.Pool
		default:
			continue
		}
		byClaim[pod.Namespace+"/"+volume.Name] = a
	}
	if len(byClaim) == 0 {
		return nil, nil
	}
	// A claim that an earlier attempt got bound is not reserved again, but the
	// controller may not have copied its pool yet.
	for key, a := range earlierAllocations(pod) {
		if _, reserved := byClaim[key]; !reserved {
			byClaim[key] = a
		}
	}
	value, err := json.Marshal(allocations{byClaim})
	return map[string]string{allocationKey: string(value)}, err
}

// earlierAllocations returns none if the annotation is missing or unreadable.
func earlierAllocations(pod *v1.Pod) map[string]allocation {
	var earlier allocations
	if json.Unmarshal([]byte(pod.Annotations[allocationKey]), &earlier) != nil {
		return nil
	}
	return earlier.ByClaim
}
