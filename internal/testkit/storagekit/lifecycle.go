package storagekit

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// ClaimsOf returns those of the claims that the pod mounts.
func ClaimsOf(pod *v1.Pod, claims []*v1.PersistentVolumeClaim) []*v1.PersistentVolumeClaim {
	return slices.DeleteFunc(slices.Clone(claims), func(claim *v1.PersistentVolumeClaim) bool {
		return claim == nil || claim.Namespace != pod.Namespace || !slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool {
			named := v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
			ephemeral := v.Ephemeral != nil && pod.Name+"-"+v.Name == claim.Name
			return named || ephemeral
		})
	})
}

// follow holds a reservation and sets its pod and claims on their way. It is
// dropped once all have arrived or, as in a restart, as soon as the cluster's own
// objects tell the same.
func (r *run) follow(pod *v1.Pod, reservation *volume.Reservation) {
	r.Reservations = append(r.Reservations, reservation)
	uses, restart := map[string][]Use{}, r.random.IntN(2) == 0
	for _, v := range reservation.Volumes {
		if u := (Use{Node: reservation.Node, Volume: v}); !v.Inline {
			uses[v.Name], restart = append(uses[v.Name], u), restart && r.Certain(u)
		}
	}
	awaited := 1 + len(uses)
	arrive := func() {
		awaited--
		if awaited == 0 {
			r.expect("the reservation of "+pod.Name+" is dropped", func() {
				r.Reservations = slices.DeleteFunc(slices.Clone(r.Reservations), func(held *volume.Reservation) bool { return held == reservation })
			})
		}
	}
	r.expect(pod.Name+" is seen on its node", func() {
		placed := *pod
		placed.Spec.NodeName = reservation.Node
		r.Pods = append(r.Pods, &placed)
		arrive()
	})
	for _, claim := range r.World.Claims {
		if uses := uses[claim.Name]; uses != nil && restart {
			r.provision(claim, uses, arrive, func() {})
		} else if uses != nil {
			r.provision(claim, uses, func() {}, arrive)
		}
	}
}

// provision takes a claim through its life. The volume and the binding come from
// different informers, and so are seen in either order.
func (r *run) provision(claim *v1.PersistentVolumeClaim, uses []Use, onSelected, onLanded func()) {
	node, unseen := uses[0].Node, 2
	seen := func() {
		unseen--
		if unseen == 0 {
			onLanded()
		}
	}
	r.expect(claim.Name+" is annotated", func() {
		r.update(claim.Name, func(claim *v1.PersistentVolumeClaim) { Select(claim, node) })
		onSelected()
		r.expect(claim.Name+" is provisioned", func() {
			r.Made, r.LastMade = append(r.Made, uses...), r.Now
			provisioned := Provisioned{Provision(claim, node, metav1.NewTime(r.Now)), uses}
			r.expect("the volume of "+claim.Name+" is seen", func() {
				r.Volumes = append(r.Volumes, provisioned)
				seen()
			})
			r.expect(claim.Name+" is seen bound", func() {
				r.update(claim.Name, Bind)
				seen()
			})
		})
	})
}

// update changes a copy, since the function under test may have kept the claim.
func (r *run) update(name string, change func(*v1.PersistentVolumeClaim)) {
	claims := slices.Clone(r.World.Claims)
	i := slices.IndexFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return claim.Name == name })
	claims[i] = claims[i].DeepCopy()
	change(claims[i])
	r.World.Claims = claims
}
