package storagekit

import (
	"fmt"
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/law"
	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/placement"
)

// A Reserver returns one pod's reservation on a node, or nil.
type Reserver func(node string) *placement.Reservation

// StillPass checks that every node of before is in after. change ends the message.
func StillPass(before, after []string, change string) error {
	for _, node := range before {
		if !slices.Contains(after, node) {
			return fmt.Errorf("node %s passes, but not %s", node, change)
		}
	}
	return nil
}

// ReservesWhereFeasible checks that just the feasible nodes give a reservation.
func ReservesWhereFeasible(nodes, feasible []string, reserve Reserver) error {
	for _, node := range nodes {
		switch r, passes := reserve(node), slices.Contains(feasible, node); {
		case passes && r == nil:
			return fmt.Errorf("node %s passes the filter, but gives no reservation", node)
		case !passes && r != nil:
			return fmt.Errorf("node %s is refused by the filter, but gives a reservation", node)
		case passes && r.Node != node:
			return fmt.Errorf("the reservation for node %s is on node %s", node, r.Node)
		}
	}
	return nil
}

// IgnoresOwnReservation checks that the pod's reservation on any node leaves its
// own answer as it was. answer is given the reservations to add.
func IgnoresOwnReservation[Answer any](nodes []string, reserve Reserver, answer func(...*placement.Reservation) Answer) error {
	want := answer()
	for _, node := range nodes {
		if r := reserve(node); r != nil {
			if err := law.Same("the answer changed with the pod's own reservation on node "+node, want, answer(r)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReleaseRestores checks that the answer is as before once a rival's reservation,
// just like the pod's own, has come and gone.
func ReleaseRestores[Answer any](nodes []string, reserve Reserver, answer func(...*placement.Reservation) Answer) error {
	want := answer()
	for _, node := range nodes {
		if r := reserve(node); r != nil {
			rival := *r
			rival.Pod.Namespace += "-rival"
			answer(&rival)
			if err := law.Same("the answer changed after a reservation on node "+node+" was released", want, answer()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Comments lists reservations, which no manifest can hold, for a dump.
func Comments(reservations []*placement.Reservation) string {
	var text string
	for _, r := range reservations {
		if r != nil {
			text += manifest.Comment(fmt.Sprintf("Not in this file: reservation %+v", *r))
		}
	}
	return text
}
