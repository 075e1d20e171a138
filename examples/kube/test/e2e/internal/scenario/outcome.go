package scenario

import (
	"slices"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// An Outcome is what was seen on the real cluster. Workloads are named "Kind/namespace/name".
type Outcome struct {
	Before map[string]Status `json:"before"`
	After  map[string]Status `json:"after"`
	// Named are the workloads that were applied, scaled or deleted.
	Named []string `json:"named,omitempty"`
	// Refused holds the API server's errors for manifests.
	Refused []string `json:"refused,omitempty"`
	// NotEvicted are the pods for which a drain would wait for ever.
	NotEvicted []string `json:"notEvicted,omitempty"`
}

// Counts are a workload's pods. Ready counts all revisions, and Updated the ready pods of the newest.
type Counts struct {
	Desired int `json:"desired"`
	Ready   int `json:"ready"`
	Updated int `json:"updated"`
}

// A Status describes a workload, or a pod that has no controller.
type Status struct {
	Counts
	// Unready counts the pods that exist, and are neither ready nor terminating.
	Unready int `json:"unready,omitempty"`
	// Partition is how many pods of a StatefulSet may keep an older template.
	Partition int  `json:"partition,omitempty"`
	OnDelete  bool `json:"onDelete,omitempty"`
	Gated     bool `json:"gated,omitempty"`
	Failed    bool `json:"failed,omitempty"`
	// Placeholder is for pods of negative priority.
	Placeholder bool `json:"placeholder,omitempty"`
	// ReadyOn has the node of each ready pod.
	ReadyOn []string `json:"readyOn,omitempty"`
}

// Verdict judges the real run by the documented rules. It uses nothing of the simulation.
func (r Recording) Verdict() verdict.Verdict {
	if len(r.Refused) > 0 || len(r.NotEvicted) > 0 {
		return verdict.No
	}
	for name, before := range r.Before {
		if !slices.Contains(r.Named, name) && r.harmed(name, before, r.After[name]) {
			return verdict.No
		}
	}
	v := verdict.Yes
	for _, name := range r.Named {
		switch s := r.After[name]; {
		case s.Gated:
			v = verdict.Unknown
		case s.Failed || s.Ready != s.Desired:
			return verdict.No
		case s.Updated == s.Desired:
		case !s.OnDelete && s.Updated < s.Desired-s.Partition:
			return verdict.No
		case len(r.Change.Apply) > 0 && (s.OnDelete || s.Updated == 0):
			v = verdict.Unknown // The new template was not tried.
		}
	}
	return v
}

// harmed reports whether a workload that the change does not name has lost by it.
func (r Recording) harmed(name string, before, after Status) bool {
	if before.Placeholder {
		return false
	}
	had := before.Ready
	for _, node := range before.ReadyOn {
		drained, failed := slices.Contains(r.Change.Drain, node), slices.Contains(r.Change.Fail, node)
		if isKind(name, daemonSet) && (failed || drained && r.Change.Remove) || isKind(name, barePod) && drained && r.Change.Force {
			had--
		}
	}
	return after.Failed || after.Ready < had
}

func isKind(workload, kind string) bool { return strings.HasPrefix(workload, kind+"/") }
