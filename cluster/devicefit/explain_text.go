package devicefit

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/phrase"
	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// String says in one line why the node was refused, or which devices the pod would
// get. It leaves out the node's name and score.
func (x Explanation) String() string {
	var clauses []string
	for i := 0; i < len(x.Devices); {
		first, names := x.Devices[i], []string(nil)
		for ; i < len(x.Devices) && x.Devices[i].Claim == first.Claim && x.Devices[i].Request == first.Request; i++ {
			device := x.Devices[i].Device
			names = append(names, device[strings.LastIndex(device, "/")+1:])
		}
		clauses = append(clauses, fmt.Sprintf("%s would get %s", requestText(first.Claim, first.Request), shortList(names)))
	}
	for _, f := range x.Shortfalls {
		clauses = append(clauses, f.text())
	}
	clauses = append(clauses, x.Obstacles...)
	switch {
	case x.Reason == ReasonUnknownNode:
		return phrase.UnknownNode
	case x.Reason == ReasonError:
		return printable.Line(x.Message)
	case len(clauses) == 0:
		return "no device has to be allocated"
	default:
		return printable.Line(strings.Join(clauses, "; "))
	}
}

func requestText(claim, request string) string {
	if claim == ExtendedResourcesClaim {
		return "the extended resource of " + strings.Replace(request[:strings.LastIndex(request, "-request-")], "-", " ", 1)
	}
	return fmt.Sprintf("request %s of claim %s", request, claim)
}

func (f Shortfall) text() string {
	wanted := phrase.Count(f.Wanted, "device")
	switch {
	case f.All && f.Wanted == 0:
		wanted = "all devices"
	case f.All:
		wanted = fmt.Sprintf("all %d matching devices", f.Wanted)
	}
	text := fmt.Sprintf("%s needs %s of class %s", requestText(f.Claim, f.Request), wanted, f.Class)
	if f.Found == 0 && len(f.Dropped) == 0 {
		return text + ", and the node has no devices"
	}
	text += fmt.Sprintf(" and can have %d", f.Found)
	if len(f.Dropped) == 0 {
		return text + ", which is all that the node has"
	}
	var drops []string
	for _, d := range f.Dropped {
		drops = append(drops, d.text())
	}
	return fmt.Sprintf("%s (%s)", text, strings.Join(drops, ", "))
}

func (d Drop) text() string {
	var why string
	switch d.Cause {
	case CauseClass:
		why = "not of the class"
	case CauseSelector:
		why = "not matching " + strings.Join(strings.Fields(d.Subject), " ")
	case CauseOtherNode:
		why = "for other nodes"
	case CauseHeld:
		why = "held by " + shortList(d.Claims)
	case CauseTaken:
		why = "taken by request " + d.Subject
	case CauseCapacity:
		why = "without enough " + d.Subject
		if len(d.Claims) > 0 {
			why += " beside " + shortList(d.Claims)
		}
	case CauseTaint:
		why = "tainted " + d.Subject
	case CauseCounter:
		why = "short of the counter " + d.Subject
	case CauseConstraint:
		why = "ruled out by " + d.Subject
	case CauseLimit:
		why = "past a claim's limit of 32 devices"
	}
	return fmt.Sprint(d.Devices, " ", why)
}

func shortList(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return phrase.List(names, "and")
}
