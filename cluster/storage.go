package cluster

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/byrow"
	"github.com/schedpolicy/schedpolicy/internal/storage/claims"
	"github.com/schedpolicy/schedpolicy/localstorage"
	"github.com/schedpolicy/schedpolicy/priorities"
)

// The storage policies index claims and volumes in their own way. Most clusters
// have none of their drivers, so a snapshot keeps those indexes only from the
// first report of free space until the last is removed.

const carinaDriver = "carina.storage.io"

func (s *Snapshot) hasLocalStorageReports() bool {
	return has[*localstorage.NodeStorageResource](s) || has[*storagev1.CSIStorageCapacity](s)
}

func (s *Snapshot) hasPrioritiesReports() bool { return has[*priorities.NodeLocalStorage](s) }

func (s *Snapshot) newLocalStorage() *localstorage.Snapshot {
	objects := Objects{Nodes: s.Nodes(), CarinaConfig: s.carinaConfig, StorageDrivers: s.storageDrivers}
	s.store.fill(&objects)
	return localstorage.NewSnapshot(objects.forLocalStorage())
}

func (s *Snapshot) newPriorities() *priorities.Snapshot {
	return priorities.NewSnapshot(new(s.Objects()).forPriorities())
}

func (s *Snapshot) addToStorage(objects *Objects) {
	if s.localStorage != nil {
		s.localStorage = s.localStorage.With(objects.forLocalStorage())
	} else if s.hasLocalStorageReports() {
		s.localStorage = s.newLocalStorage()
	}
	if s.priorities != nil {
		s.priorities = s.priorities.With(objects.forPriorities())
	} else if s.hasPrioritiesReports() {
		s.priorities = s.newPriorities()
	}
}

func (s *Snapshot) removeFromStorage(objects *Objects) {
	if s.hasLocalStorageReports() {
		s.localStorage = s.localStorage.Without(objects.forLocalStorage())
	} else {
		s.localStorage = nil
	}
	if s.hasPrioritiesReports() {
		s.priorities = s.priorities.Without(objects.forPriorities())
	} else {
		s.priorities = nil
	}
}

// withoutKeys returns a copy of the map without the keys of the other.
func withoutKeys[V any](m, gone map[string]V) map[string]V {
	m = maps.Clone(m)
	for key := range gone {
		delete(m, key)
	}
	return m
}

// lacksReports reports whether the policy is a storage policy with nothing to go by.
func (q *question) lacksReports(policy string) bool {
	switch policy {
	case PolicyLocalStorage:
		return q.snapshot.localStorage == nil && !q.plan.forces(policy)
	case PolicyPriorities:
		return q.snapshot.priorities == nil && !q.plan.forces(policy)
	default:
		return false
	}
}

func (q *question) localStorage() (part, error) {
	snapshot, options := q.snapshot.localStorage, q.plan.LocalStorage
	if snapshot == nil {
		snapshot = q.snapshot.newLocalStorage()
	}
	// Without any volumes, every bound claim would seem to be still in flight.
	if has[*v1.PersistentVolume](q.snapshot) {
		options.Now = q.options.Now
	}
	e, err := snapshot.Evaluate(q.pod, options)
	if err != nil {
		return part{}, err
	}
	plugins := q.storagePlugins(localStoragePlugin, e)
	// VolumeBinding scores by CSIStorageCapacity already, and prefers the most room
	// where this policy prefers the least. Unasked, the two would cancel out.
	if _, weighed := q.plan.Weights[localStoragePlugin]; !weighed && !q.plan.forces(PolicyLocalStorage) && !q.usesCarina() {
		plugins.Scorers = nil
	}
	return part{Plugins: plugins, explain: detailsOf(e.Explain, func(x *localstorage.Explanation) *int64 { return &x.Score })}, nil
}

func (q *question) usesCarina() bool {
	for i := range q.pod.Spec.Volumes {
		name, _ := claims.NameOf(q.pod, &q.pod.Spec.Volumes[i])
		if claim := get[*v1.PersistentVolumeClaim](q.snapshot, q.pod.Namespace, name); claim != nil {
			if class := get[*storagev1.StorageClass](q.snapshot, "", claims.ClassName(claim)); class != nil && class.Provisioner == carinaDriver {
				return true
			}
		}
	}
	return false
}

func (q *question) priorities() (part, error) { return q.prioritiesOn(q.snapshot) }

func (q *question) prioritiesOn(s *Snapshot) (part, error) {
	snapshot := s.priorities
	if snapshot == nil {
		snapshot = s.newPriorities()
	}
	e, err := snapshot.Evaluate(q.pod, q.plan.OpenLocal)
	if err != nil {
		return part{}, err
	}
	p := part{
		Plugins: q.storagePlugins(prioritiesPlugin, e),
		explain: detailsOf(e.Explain, func(x *priorities.Explanation) *int64 { return &x.Score }),
	}
	if e.HasFilter() {
		// An inline volume comes and goes with its pod.
		p.after = func(m *move) part {
			if !slices.ContainsFunc(m.leaving, hasInlineVolume) && !slices.ContainsFunc(m.arriving, hasInlineVolume) {
				return p
			}
			moved, _ := q.prioritiesOn(m.snapshot()) // no other pod can make it fail
			return moved
		}
	}
	return p, nil
}

func hasInlineVolume(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return v.CSI != nil })
}

// A storageEvaluation is that of either storage policy.
type storageEvaluation interface {
	HasFilter() bool
	HasScore() bool
	Filter(node string) localstorage.Reason
	Score(nodes []string) []int64
}

func (q *question) storagePlugins(plugin string, e storageEvaluation) (p byrow.Plugins) {
	if e.HasFilter() {
		p.Filters = []byrow.Filter{q.filterByName(plugin, func(node string) (string, bool) {
			reason := e.Filter(node)
			return string(reason), reason.Resolvable()
		})}
	}
	if e.HasScore() {
		p.Scorers = []byrow.Scorer{q.scorerByName(plugin, e.Score)}
	}
	return p
}
