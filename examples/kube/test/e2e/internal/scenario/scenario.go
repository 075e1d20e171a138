// Package scenario generates small clusters with a change to each, stores what a real
// control plane made of them, and compares that with a simulation. It links no
// control plane, so a replay is quick to build.
//
// A real cluster has ties and races, and a simulation gives one answer. The generator
// keeps most of them out:
//
//   - Pods ask for whole CPUs, or for so little that they always fit. Of the workloads
//     that ask for whole CPUs and can move, no two have the same priority.
//   - Only one workload at a time creates pods under a quota.
//   - A DaemonSet updates its nodes in no defined order. So its new pods fit on all
//     nodes or on none, unless it updates all nodes at once.
//   - A pod that will never be ready always fits, so the dump shows one running.
package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
)

const (
	// Driver is the CSI driver of the storage class "disk". Its volumes belong to a zone.
	Driver = "disk.example.com"
	// BrokenImage is the image whose pods start, and never become ready.
	BrokenImage = "broken"
)

// A Scenario is a cluster, and a change to it.
type Scenario struct {
	Seed int
	// Kind says what sort of change it is, such as "rollout of a Deployment".
	Kind       string
	Namespaces []string
	// Setup holds groups of YAML manifests. The cluster comes to rest after each group.
	Setup  [][]string
	Change Change
}

// A Change holds what explain's flags of the same names do.
type Change struct {
	// Apply holds YAML manifests. A recording has them in a file of their own.
	Apply  []string           `json:"-"`
	Scale  []Scale            `json:"scale,omitempty"`
	Delete []cluster.Workload `json:"delete,omitempty"`
	Drain  []string           `json:"drain,omitempty"`
	Remove bool               `json:"remove,omitempty"`
	Force  bool               `json:"force,omitempty"`
	Fail   []string           `json:"fail,omitempty"`
}

// A Scale gives a workload a new number of replicas.
type Scale struct {
	Workload cluster.Workload `json:"workload"`
	Replicas int32            `json:"replicas"`
}

// flags returns the arguments with which explain asks about the change, in a
// recording's directory.
func (c Change) flags() string {
	flags := []string{"-f", dumpFile}
	for _, w := range c.Delete {
		flags = append(flags, "-delete", w.String())
	}
	if len(c.Apply) > 0 {
		flags = append(flags, "-apply", manifestsFile)
	}
	for _, s := range c.Scale {
		flags = append(flags, "-scale", fmt.Sprint(s.Workload, "=", s.Replicas))
	}
	if len(c.Drain) > 0 {
		flags = append(flags, "-drain", strings.Join(c.Drain, ","))
	}
	if c.Remove {
		flags = append(flags, "-remove")
	}
	if c.Force {
		flags = append(flags, "-force")
	}
	if len(c.Fail) > 0 {
		flags = append(flags, "-fail", strings.Join(c.Fail, ","))
	}
	return strings.Join(flags, " ")
}

// fields joins the fields of a YAML mapping in flow style, and skips empty ones.
func fields(list ...string) string {
	return strings.Join(slices.DeleteFunc(list, func(field string) bool { return field == "" }), ", ")
}

// when returns the field if the condition holds.
func when(condition bool, field string) string {
	if condition {
		return field
	}
	return ""
}
