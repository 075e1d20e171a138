package devicefit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/devicefit/internal/allocator"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
)

// An Explanation is the verdict and score of one node, with the devices behind both.
type Explanation struct {
	Node   string `json:"node"`
	Fits   bool   `json:"fits"`
	Reason Reason `json:"reason"`
	// Message is kube-scheduler's words for the refusal, or its error.
	Message string `json:"message,omitempty"`
	Score   int64  `json:"score"`
	// Devices are those that a node that fits would newly allocate, in the order of the requests.
	Devices []Allocation `json:"devices,omitempty"`
	// Shortfalls are for the first request that cannot be served together with those
	// before it. A prioritized list has one for each alternative.
	Shortfalls []Shortfall `json:"shortfalls,omitempty"`
	// Obstacles are the other causes of a refusal, in words, such as a pool that is incomplete.
	Obstacles []string `json:"obstacles,omitempty"`
}

// An Allocation is one device for one request.
type Allocation struct {
	Claim string `json:"claim"`
	// Request is REQUEST, or REQUEST/ALTERNATIVE.
	Request string `json:"request"`
	// Device is DRIVER/POOL/DEVICE.
	Device string `json:"device"`
}

// A Shortfall is how close a request comes to being served.
type Shortfall struct {
	Claim   string `json:"claim"`
	Request string `json:"request"`
	Class   string `json:"class"`
	// All is set for a request for all devices that match. Wanted is then their number.
	All    bool `json:"all,omitempty"`
	Wanted int  `json:"wanted"`
	// Found is the most devices that it can have.
	Found int `json:"found"`
	// Dropped accounts for each of the node's other devices, once.
	Dropped []Drop `json:"dropped,omitempty"`
}

// A Drop counts the devices that a request cannot have for one cause.
type Drop struct {
	Cause Cause `json:"cause"`
	// Subject is the selector, earlier request, capacity, taint, counter or constraint.
	Subject string `json:"subject,omitempty"`
	Devices int    `json:"devices"`
	// Claims are those that hold the devices or shares of them, as sorted NAMESPACE/NAME.
	Claims []string `json:"claims,omitempty"`
}

// A Cause is why a request cannot have a device.
type Cause string

// The causes. A device counts under the first that applies.
const (
	CauseClass      Cause = "class"      // a selector of the class
	CauseSelector   Cause = "selector"   // a selector of the request
	CauseOtherNode  Cause = "otherNode"  // the device's own node selection
	CauseHeld       Cause = "held"       // another claim has it
	CauseTaken      Cause = "taken"      // an earlier request of the pod takes it
	CauseCapacity   Cause = "capacity"   // it lacks a capacity, or too little of that is left
	CauseTaint      Cause = "taint"      // the request does not tolerate it
	CauseCounter    Cause = "counter"    // too little is left of a shared counter
	CauseConstraint Cause = "constraint" // it does not go with the other devices
	CauseLimit      Cause = "limit"      // a claim can have 32 devices at most
)

var causes = [...]Cause{
	allocator.ByClassSelector: CauseClass, allocator.BySelector: CauseSelector, allocator.Elsewhere: CauseOtherNode,
	allocator.Held: CauseHeld, allocator.Taken: CauseTaken, allocator.ByCapacity: CauseCapacity, allocator.ByTaint: CauseTaint,
	allocator.ByCounter: CauseCounter, allocator.ByConstraint: CauseConstraint, allocator.ByLimit: CauseLimit,
}

// Explain returns an explanation for each node, in the order given.
func (e *Evaluation) Explain(nodes []string) []Explanation {
	explanations, scores := make([]Explanation, len(nodes)), e.Score(nodes)
	diagnoses := make([]*nodeset.Diagnosis, len(e.allocated))
	for i, c := range e.allocated {
		diagnoses[i] = e.nodes.Diagnose(c.selector)
	}
	for i, node := range nodes {
		reason, row := e.Filter(node), e.nodes.Row(node)
		x := Explanation{Node: node, Fits: reason.Fits(), Reason: reason, Message: e.message(reason, row), Score: scores[i]}
		switch reason {
		case ReasonFits:
			x.Devices = e.devices(row)
		case ReasonNoDevices, ReasonInvalidPool:
			x.Shortfalls, x.Obstacles = e.shortfalls(row), e.faultyPools(row)
		case ReasonClaimUnavailable:
			x.Obstacles = e.unavailableClaims(row, diagnoses)
		case ReasonLeftoverClaim:
			x.Obstacles = []string{fmt.Sprintf("an earlier attempt left the claim %s, which kube-scheduler deletes before it tries again", e.leftover.Name)}
		case ReasonNoResource:
			x.Obstacles = []string{fmt.Sprintf("neither the node nor a DeviceClass has %s", e.missingResource(row))}
		case ReasonUndecided:
			x.Obstacles = []string{"the search for devices was given up, as there are too many combinations to try"}
		case ReasonError, ReasonUnknownNode:
		}
		explanations[i] = x
	}
	return explanations
}

func (e *Evaluation) devices(row int32) (devices []Allocation) {
	for _, claim := range e.allocate(row) {
		for _, result := range claim.Status.Allocation.Devices.Results {
			devices = append(devices, Allocation{claim.Name, result.Request, deviceName(&result)})
		}
	}
	return devices
}

func (e *Evaluation) shortfalls(row int32) (shortfalls []Shortfall) {
	for _, f := range e.demandOn(row).Diagnose(e.finder, row) {
		slices.SortFunc(f.Dropped, func(a, b allocator.Drop) int {
			return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Subject, b.Subject))
		})
		var drops []Drop
		for i, d := range f.Dropped {
			if i == 0 || f.Dropped[i-1].Cause != d.Cause || f.Dropped[i-1].Subject != d.Subject {
				drops = append(drops, Drop{Cause: causes[d.Cause], Subject: d.Subject})
			}
			last := &drops[len(drops)-1]
			last.Devices, last.Claims = last.Devices+1, append(last.Claims, d.Holders...)
		}
		for i := range drops {
			slices.Sort(drops[i].Claims)
			drops[i].Claims = slices.Compact(drops[i].Claims)
		}
		shortfalls = append(shortfalls, Shortfall{f.Claim.Name, f.Request, f.Class, f.All, f.Wanted, f.Found, drops})
	}
	return shortfalls
}

func (e *Evaluation) faultyPools(row int32) (obstacles []string) {
	for _, v := range e.finder.Views(nil, row) {
		if fault := cmp.Or(v.Incomplete, v.Invalid); fault != "" {
			obstacles = append(obstacles, fmt.Sprintf("pool %s supplies nothing, as %s", v.Pool, fault))
		}
	}
	return obstacles
}

func (e *Evaluation) unavailableClaims(row int32, diagnoses []*nodeset.Diagnosis) (obstacles []string) {
	for i, c := range e.allocated {
		switch {
		case c.unbindable != "":
			obstacles = append(obstacles, fmt.Sprintf("claim %s cannot be used, as %s", c.Name, c.unbindable))
		case !c.rows.Has(row):
			obstacles = append(obstacles, fmt.Sprintf("claim %s has devices that the node cannot reach: %s", c.Name, strings.Join(diagnoses[i].Causes(row), ", or ")))
		}
	}
	return obstacles
}
