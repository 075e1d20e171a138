package allocator

import (
	"fmt"
	"hash/fnv"
	"slices"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/inventory"
)

// Judge searches on the node in a row. score is the sum of [ScoreOf] over a solution's prioritized lists.
func (d *Demand) Judge(finder *inventory.Finder, row int32) (status Status, score int64) {
	views := finder.Views(make([]*inventory.View, 0, 4), row)
	if packed, known := inventory.Recall(views, d.signature); known {
		return Status(packed), int64(packed >> 8)
	}
	status, score = d.search(finder, row)
	inventory.Remember(views, d.signature, uint32(score)<<8|uint32(status))
	return status, score
}

func (d *Demand) search(finder *inventory.Finder, row int32) (status Status, score int64) {
	s := d.start(finder, row, false)
	defer s.release()
	status = s.run()
	if status == NoSolution && slices.ContainsFunc(s.views, func(v *inventory.View) bool { return v.Invalid != "" }) {
		return InvalidPool, 0
	}
	for i, p := range s.picks {
		if i == 0 || s.picks[i-1].option != p.option {
			score += p.option.score
		}
	}
	return status, score
}

// Err returns the error of a search that ends as [Failed], and otherwise nil.
func (d *Demand) Err(finder *inventory.Finder, row int32) error {
	s := d.start(finder, row, false)
	defer s.release()
	if s.run() != Failed {
		return nil
	}
	return s.err()
}

// Allocate returns an allocation for each claim, or nil if the search does not end as [Solved].
func (d *Demand) Allocate(finder *inventory.Finder, row int32, node string) []resourcev1.AllocationResult {
	s := d.start(finder, row, false)
	defer s.release()
	if s.run() != Solved {
		return nil
	}
	allocations, devices := make([]resourcev1.AllocationResult, len(d.claims)), make([][]*inventory.Device, len(d.claims))
	for _, p := range s.picks {
		claim := p.option.claim
		allocations[claim].Devices.Results = append(allocations[claim].Devices.Results, s.resultOf(p))
		devices[claim] = append(devices[claim], s.devices[p.device].Device)
	}
	for claim := range allocations {
		allocations[claim].NodeSelector = nodeSelectorOf(devices[claim], node)
	}
	return allocations
}

func (s *search) resultOf(p pick) resourcev1.DeviceRequestAllocationResult {
	o, dev := p.option, &s.devices[p.device]
	result := resourcev1.DeviceRequestAllocationResult{
		Request: o.name, Driver: dev.view.Pool.Driver, Pool: dev.view.Pool.Name, Device: dev.Name, Tolerations: o.tolerations,
		BindingConditions: dev.BindingConditions, BindingFailureConditions: dev.BindingFailureConditions,
	}
	if o.admin {
		result.AdminAccess = new(true)
	}
	if !dev.Shared {
		return result
	}
	claim := s.claims[o.claim]
	result.ShareID = new(shareID(claim.Namespace, claim.Name, o.name, dev.String()))
	for i, need := range s.needsOf(o, int(p.device)) {
		if result.ConsumedCapacity == nil {
			result.ConsumedCapacity = map[resourcev1.QualifiedName]resource.Quantity{}
		}
		result.ConsumedCapacity[dev.Capacities[i].Name] = need.Quantity(dev.Capacities[i].Format)
	}
	return result
}

// shareID has the form of the random UUID that kube-scheduler gives a share, but follows from the names.
func shareID(names ...string) types.UID {
	hash := fnv.New128a()
	fmt.Fprint(hash, names)
	b := hash.Sum(nil)
	return types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
}

// nodeSelectorOf returns where all the devices can be used, which is nil for everywhere.
func nodeSelectorOf(devices []*inventory.Device, node string) *v1.NodeSelector {
	var term v1.NodeSelectorTerm
	for _, d := range devices {
		tied, selector := d.Placement()
		// The API server allows a device's selector one term only.
		if tied || selector != nil && len(selector.NodeSelectorTerms) != 1 {
			name := v1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: v1.NodeSelectorOpIn, Values: []string{node}}
			term = v1.NodeSelectorTerm{MatchFields: []v1.NodeSelectorRequirement{name}}
			break
		}
		if selector != nil {
			term.MatchFields = union(term.MatchFields, selector.NodeSelectorTerms[0].MatchFields)
			term.MatchExpressions = union(term.MatchExpressions, selector.NodeSelectorTerms[0].MatchExpressions)
		}
	}
	if len(term.MatchFields)+len(term.MatchExpressions) == 0 {
		return nil
	}
	return &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{term}}
}

func union(list, more []v1.NodeSelectorRequirement) []v1.NodeSelectorRequirement {
	for _, r := range more {
		same := func(other v1.NodeSelectorRequirement) bool {
			return other.Key == r.Key && other.Operator == r.Operator && sets.New(other.Values...).Equal(sets.New(r.Values...))
		}
		if !slices.ContainsFunc(list, same) {
			list = append(list, r)
		}
	}
	return list
}
