package devicefit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	"github.com/schedpolicy/schedpolicy/internal/object"
)

// podClaimAnnotation names the pod's entry that a claim was made for.
const podClaimAnnotation = "resource.kubernetes.io/pod-claim-name"

// Changes are what becomes of some claims. Give Put to [Snapshot.With], and Deleted
// to [Snapshot.Without].
type Changes struct{ Put, Deleted []*resourcev1.ResourceClaim }

func (s *Snapshot) after(c Changes) *Snapshot {
	if len(c.Put)+len(c.Deleted) == 0 {
		return s
	}
	return s.With(Objects{ResourceClaims: c.Put}).Without(Objects{ResourceClaims: c.Deleted})
}

// CreateClaims does what Kubernetes' controller does for a new pod. It returns a claim for
// each entry that names a template and has none yet, and a copy of the pod whose status names
// them. An entry whose template is missing stays without a claim.
func (s *Snapshot) CreateClaims(pod *v1.Pod) (*v1.Pod, []*resourcev1.ResourceClaim) {
	var created []*resourcev1.ResourceClaim
	for i := range pod.Spec.ResourceClaims {
		entry := &pod.Spec.ResourceClaims[i]
		if entry.ResourceClaimTemplateName == nil || s.hasClaimFor(pod, entry) {
			continue
		}
		claim := s.unnamedClaimFor(pod, entry)
		if template := s.templateOf(pod, entry); claim == nil && template != nil {
			claim = claimOwnedBy(pod, s.freeName(pod, entry.Name))
			claim.Labels, claim.Annotations, claim.Spec = template.Spec.Labels, maps.Clone(template.Spec.Annotations), template.Spec.Spec
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, podClaimAnnotation, entry.Name)
			created = append(created, claim)
		}
		if claim != nil {
			pod = new(*pod)
			pod.Status.ResourceClaimStatuses = slices.DeleteFunc(slices.Clone(pod.Status.ResourceClaimStatuses), func(s v1.PodResourceClaimStatus) bool { return s.Name == entry.Name })
			pod.Status.ResourceClaimStatuses = append(pod.Status.ResourceClaimStatuses, v1.PodResourceClaimStatus{Name: entry.Name, ResourceClaimName: &claim.Name})
		}
	}
	return pod, created
}

// hasClaimFor is false too if the status names a claim that is gone or is another pod's.
func (s *Snapshot) hasClaimFor(pod *v1.Pod, entry *v1.PodResourceClaim) bool {
	status := statusOf(pod, entry)
	if status == nil || status.ResourceClaimName == nil {
		return status != nil
	}
	claim := s.claim(pod.Namespace, *status.ResourceClaimName)
	return claim != nil && ownedBy(claim, pod)
}

// unnamedClaimFor finds a claim that was made for the entry, before the pod's status said so.
func (s *Snapshot) unnamedClaimFor(pod *v1.Pod, entry *v1.PodResourceClaim) *resourcev1.ResourceClaim {
	for _, claim := range s.claimsOf(pod) {
		if ownedBy(claim, pod) && claim.Annotations[podClaimAnnotation] == entry.Name {
			return claim
		}
	}
	return nil
}

// freeName stands in for the API server's random suffix. The dot keeps the claim "b-c"
// of the pod "a" apart from the claim "c" of the pod "a-b".
func (s *Snapshot) freeName(pod *v1.Pod, purpose string) string {
	name := pod.Name + "." + purpose
	for i := 2; s.claim(pod.Namespace, name) != nil; i++ {
		name = fmt.Sprintf("%s.%s.%d", pod.Name, purpose, i)
	}
	return name
}

func claimOwnedBy(pod *v1.Pod, name string) *resourcev1.ResourceClaim {
	owner := metav1.NewControllerRef(pod, v1.SchemeGroupVersion.WithKind("Pod"))
	return &resourcev1.ResourceClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: name, OwnerReferences: []metav1.OwnerReference{*owner}}}
}

// ownedBy compares the name as well, since manifests have no UID.
func ownedBy(claim *resourcev1.ResourceClaim, pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	return owner != nil && owner.Name == pod.Name && owner.UID == pod.UID
}

func consumerOf(pod *v1.Pod) resourcev1.ResourceClaimConsumerReference {
	return resourcev1.ResourceClaimConsumerReference{Resource: "pods", Name: pod.Name, UID: pod.UID}
}

// claimsOf returns, sorted, the claims that a pod of this name owns or has reserved.
func (s *Snapshot) claimsOf(pod *v1.Pod) []*resourcev1.ResourceClaim {
	return slices.SortedFunc(s.claimsByPod.Members(object.Key(pod)), func(a, b *resourcev1.ResourceClaim) int { return cmp.Compare(a.Name, b.Name) })
}

// Reserve returns the pod's claims as they are once it is bound to a node: allocated, and
// reserved for it. The claim for its extended resources is among them. The allocations lack
// the drivers' configuration, which does not affect scheduling.
//
// It is an error if the node does not pass, or if a claim has as many consumers as the API
// server allows. kube-scheduler too learns of that only when it binds the pod.
func (e *Evaluation) Reserve(node string) ([]*resourcev1.ResourceClaim, error) {
	if reason := e.Filter(node); !reason.Fits() {
		return nil, fmt.Errorf("node %s: %s", node, reason)
	}
	claims := e.allocate(e.nodes.Row(node))
	for _, c := range e.allocated {
		if slices.Contains(c.Status.ReservedFor, consumerOf(e.pod)) {
			continue
		}
		if len(c.Status.ReservedFor) >= resourcev1.ResourceClaimReservedForMaxSize {
			return nil, fmt.Errorf("%w: %s is reserved for %d pods, which is the limit", ErrClaimNotUsable, c.Name, len(c.Status.ReservedFor))
		}
		claims = append(claims, new(*c.ResourceClaim))
	}
	for _, claim := range claims {
		claim.Status.ReservedFor = append(slices.Clip(claim.Status.ReservedFor), consumerOf(e.pod))
		if claim.Name == ExtendedResourcesClaim {
			claim.Name = e.snapshot.freeName(e.pod, "extended-resources")
		}
	}
	return claims, nil
}

// allocate returns a copy of each claim that gets devices on a row that passes.
func (e *Evaluation) allocate(row int32) (claims []*resourcev1.ResourceClaim) {
	if e.fullDemand == nil {
		return nil
	}
	d := e.demandOn(row)
	if e.lacksCEL(d) {
		return nil
	}
	for i, allocation := range d.Allocate(e.finder, row, e.nodes.Name(row)) {
		claim := new(*d.claims[i])
		claim.Status = resourcev1.ResourceClaimStatus{Allocation: &allocation}
		claims = append(claims, claim)
	}
	return claims
}

// Release does what Kubernetes' controllers do once a pod has finished or gone. A claim
// that no other pod has reserved loses its devices, and is deleted if the pod owns it.
func (s *Snapshot) Release(pod *v1.Pod) Changes {
	return s.unreserve(pod, func(*resourcev1.ResourceClaim) bool { return true })
}

func (s *Snapshot) unreserve(pod *v1.Pod, deletes func(owned *resourcev1.ResourceClaim) bool) (c Changes) {
	for _, claim := range s.claimsOf(pod) {
		switch others := otherConsumers(claim, pod); {
		case len(others) == 0 && ownedBy(claim, pod) && deletes(claim):
			c.Deleted = append(c.Deleted, claim)
		case len(others) == len(claim.Status.ReservedFor):
		case len(others) == 0:
			c.Put = append(c.Put, deallocated(claim))
		default:
			claim = new(*claim)
			claim.Status.ReservedFor = others
			c.Put = append(c.Put, claim)
		}
	}
	return c
}

func otherConsumers(claim *resourcev1.ResourceClaim, pod *v1.Pod) []resourcev1.ResourceClaimConsumerReference {
	return slices.DeleteFunc(slices.Clone(claim.Status.ReservedFor), func(c resourcev1.ResourceClaimConsumerReference) bool { return c == consumerOf(pod) })
}

func deallocated(claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	claim = new(*claim)
	claim.Status = resourcev1.ResourceClaimStatus{}
	return claim
}

// PostFilter does what kube-scheduler does for a pod that found no node, given the nodes
// that this filter refused. It takes the devices from a claim that was in the way and
// that no other pod has reserved, or deletes a leftover claim for extended resources.
// If anything changes, the pod is worth another try.
func (e *Evaluation) PostFilter(refused []string) Changes {
	for _, c := range e.allocated {
		inTheWay := func(row int32) bool {
			return row != nodeset.None && !c.availableOn(row) && e.filterRow(row) == ReasonClaimUnavailable
		}
		if len(otherConsumers(c.ResourceClaim, e.pod)) == 0 && slices.ContainsFunc(e.nodes.Rows(refused), inTheWay) {
			return Changes{Put: []*resourcev1.ResourceClaim{deallocated(c.ResourceClaim)}}
		}
	}
	if e.leftover != nil {
		return Changes{Deleted: []*resourcev1.ResourceClaim{e.leftover}}
	}
	return Changes{}
}

// SlicesLike returns what the drivers would publish for a new node that is like the
// template: a copy of the devices that name that node, unallocated and in pools of its own.
func (s *Snapshot) SlicesLike(template, node string) []*resourcev1.ResourceSlice {
	return s.devices.SlicesLike(template, node)
}
