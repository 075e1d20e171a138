package admission

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
	"github.com/schedpolicy/schedpolicy/internal/merge"
)

// Charge is the last step of [Create] alone: it books a new object against the quotas.
func Charge(s *state.State, o state.Object) ([]*v1.ResourceQuota, error) { return charge(s, nil, o) }

// Release returns copies of the quotas that change once the object has been deleted.
// The state must still hold the object.
func Release(s *state.State, o state.Object) []*v1.ResourceQuota {
	quotas := refund(s, asCounted(s, o), nil)
	if gone, isQuota := o.(*v1.ResourceQuota); isQuota {
		return slices.DeleteFunc(quotas, func(q *v1.ResourceQuota) bool { return q.Name == gone.Name })
	}
	return quotas
}

// Finish returns copies of the quotas that change once a pod has finished, but still
// exists. The pod, in the state too, must not be marked as finished yet.
func Finish(s *state.State, pod *v1.Pod) []*v1.ResourceQuota {
	if !state.Has[*v1.ResourceQuota](s) {
		return nil
	}
	return refund(s, asCounted(s, pod), asFinished(pod))
}

// A ledger is the quotas of one namespace during one request.
type ledger struct {
	held, quotas []*v1.ResourceQuota
}

func ledgerOf(s *state.State, namespace string) ledger {
	l := ledger{held: objectsOf[*v1.ResourceQuota](s, namespace)}
	l.quotas = slices.Clone(l.held)
	for i, q := range l.quotas {
		if len(q.Status.Hard) == 0 && len(q.Spec.Hard) > 0 {
			l.quotas[i] = withStatus(s, q, q.Status.Used)
		}
	}
	return l
}

// changed returns the quotas that are not the state's own.
func (l ledger) changed() (quotas []*v1.ResourceQuota) {
	for i, q := range l.quotas {
		if q != l.held[i] {
			quotas = append(quotas, q)
		}
	}
	return quotas
}

// book changes what the quotas have used, from the charges of old to those of o.
// Either may be nil.
func (l ledger) book(s *state.State, old, o state.Object) {
	for i, q := range l.quotas {
		before, after := ifInScope(q, old), ifInScope(q, o)
		for name, used := range q.Status.Used {
			was, _ := chargeFor(s, before, name)
			is, _ := chargeFor(s, after, name)
			if compare(was, is) == 0 {
				continue
			}
			if l.quotas[i] == q {
				own := *q
				own.Status.Used = maps.Clone(q.Status.Used)
				l.quotas[i] = &own
			}
			l.quotas[i].Status.Used[name] = plus(minus(used, was), is)
		}
	}
}

func refund(s *state.State, old, o state.Object) []*v1.ResourceQuota {
	l := ledgerOf(s, old.GetNamespace())
	l.book(s, old, o)
	return l.changed()
}

// charge books an object that is new, or that replaces old, if every quota agrees.
func charge(s *state.State, old, o state.Object) ([]*v1.ResourceQuota, error) {
	l := ledgerOf(s, o.GetNamespace())
	for _, q := range l.quotas {
		if err := checkCountable(s, q, old, o); err != nil {
			return l.changed(), err
		}
	}
	for _, q := range l.quotas {
		if err := checkRoom(s, q, old, o); err != nil {
			return l.changed(), err
		}
	}
	l.book(s, old, o)
	return l.changed(), nil
}

// checkCountable refuses an object if the quota cannot tell what would then be used.
func checkCountable(s *state.State, q *v1.ResourceQuota, old, o state.Object) error {
	if ifInScope(q, o) == nil {
		return nil
	}
	if pod, isPod := o.(*v1.Pod); isPod && ifInScope(q, old) == nil {
		if lacking := lackingResources(q, &pod.Spec); lacking != "" {
			return refuse(verdict.QuotaNeedsResources, "failed quota: %s: must specify %s", q.Name, lacking)
		}
	}
	if hasKeysOf(q.Status.Used, q.Status.Hard) {
		return nil
	}
	var names []string
	unknown := false
	for name := range q.Status.Hard {
		if _, counted := chargeFor(s, o, name); counted {
			_, known := q.Status.Used[name]
			names, unknown = append(names, string(name)), unknown || !known
		}
	}
	if !unknown {
		return nil
	}
	slices.Sort(names)
	return refuse(verdict.Forbidden, "status unknown for quota: %s, resources: %s", q.Name, strings.Join(names, ","))
}

// requiredResources are those that every container must name if a quota limits them,
// sorted by their names in the quota.
var requiredResources = [...]struct {
	inQuota, name v1.ResourceName
	pick          side
}{
	{v1.ResourceCPU, v1.ResourceCPU, requests},
	{v1.ResourceLimitsCPU, v1.ResourceCPU, limits},
	{v1.ResourceLimitsMemory, v1.ResourceMemory, limits},
	{v1.ResourceMemory, v1.ResourceMemory, requests},
	{v1.ResourceRequestsCPU, v1.ResourceCPU, requests},
	{v1.ResourceRequestsMemory, v1.ResourceMemory, requests},
}

// lackingResources returns a text such as "limits.cpu for: a,b; requests.memory for: a", or "".
func lackingResources(q *v1.ResourceQuota, spec *v1.PodSpec) string {
	if hasPodResources(spec) {
		return ""
	}
	var parts []string
	for _, needed := range requiredResources {
		if _, limited := q.Status.Hard[needed.inQuota]; !limited {
			continue
		}
		var names []string
		for c := range containers(spec) {
			if _, set := needed.pick(&c.Resources)[needed.name]; !set {
				names = append(names, c.Name)
			}
		}
		if len(names) > 0 {
			slices.Sort(names)
			parts = append(parts, string(needed.inQuota)+" for: "+strings.Join(names, ","))
		}
	}
	return strings.Join(parts, "; ")
}

// checkRoom looks only at what grows. So a quota that is over one limit still admits
// an object that takes none of that resource.
func checkRoom(s *state.State, q *v1.ResourceQuota, old, o state.Object) error {
	before, after := ifInScope(q, old), ifInScope(q, o)
	var over v1.ResourceList
	for name, hard := range q.Status.Hard {
		was, _ := chargeFor(s, before, name)
		is, _ := chargeFor(s, after, name)
		if more := minus(is, was); !more.IsZero() && compare(plus(q.Status.Used[name], more), hard) > 0 {
			over = merge.Maps(v1.ResourceList{name: more}, over)
		}
	}
	if over == nil {
		return nil
	}
	list := func(amounts v1.ResourceList) string {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(over)) {
			parts = append(parts, string(name)+"="+text(amounts[name]))
		}
		return strings.Join(parts, ",")
	}
	return refuse(verdict.QuotaExceeded, "exceeded quota: %s, requested: %s, used: %s, limited: %s", q.Name, list(over), list(q.Status.Used), list(q.Status.Hard))
}

// withStatus does the work of the quota controller. It takes the figures that are
// known, and adds up the others from the state.
func withStatus(s *state.State, q *v1.ResourceQuota, known v1.ResourceList) *v1.ResourceQuota {
	own := *q
	own.Status = v1.ResourceQuotaStatus{Hard: q.Spec.Hard, Used: v1.ResourceList{}}
	var unknown []v1.ResourceName
	for name := range q.Spec.Hard {
		used, isKnown := known[name]
		if !isKnown {
			used, unknown = count(0), append(unknown, name)
		}
		own.Status.Used[name] = used
	}
	if len(unknown) == 0 {
		return &own
	}
	for _, o := range countedIn(s, q.Namespace) {
		addCharges(s, &own, o, unknown)
	}
	return &own
}

func addCharges(s *state.State, q *v1.ResourceQuota, o state.Object, names []v1.ResourceName) {
	o = ifInScope(q, o)
	for _, name := range names {
		if amount, _ := chargeFor(s, o, name); !amount.IsZero() {
			q.Status.Used[name] = plus(q.Status.Used[name], amount)
		}
	}
}

func createQuota(s *state.State, manifest *v1.ResourceQuota) *v1.ResourceQuota {
	q := withStatus(s, manifest, nil)
	addCharges(s, q, q, slices.Collect(maps.Keys(q.Spec.Hard))) // It may count the quotas, itself included.
	return q
}

func updateQuota(s *state.State, old, q *v1.ResourceQuota) error {
	if !slices.Equal(slices.Sorted(slices.Values(old.Spec.Scopes)), slices.Sorted(slices.Values(q.Spec.Scopes))) {
		return immutable("spec.scopes").refusal()
	}
	known := old.Status.Used
	if !same(old.Spec.ScopeSelector, q.Spec.ScopeSelector) {
		known = nil
	}
	q.Status = withStatus(s, q, known).Status
	return validateQuota(q).refusal()
}
