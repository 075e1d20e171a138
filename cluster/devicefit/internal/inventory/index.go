// Package inventory indexes the devices of a cluster: which pools a node can
// see, and what claims and taint rules have made of their devices.
package inventory

import (
	"cmp"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
)

// An Index forks by assignment. The zero Index is empty.
type Index struct {
	slices       immutable.Map[string, *Slice]
	slicesByPool immutable.Groups[PoolID, *Slice]
	rules        immutable.Map[string, *Rule]
	// rulesByPool is keyed by the pool's name alone, and has the rules for any pool under "".
	rulesByPool immutable.Groups[string, *Rule]
	// holds is keyed by pool and device name. It includes devices that no slice lists.
	holds immutable.Map[PoolID, immutable.Groups[string, Hold]]

	// The rest follows from the above. A change to a pool replaces its value.
	pools immutable.Map[PoolID, *pool]
	// named has the pools that name a node, and unnamed those that select nodes in another way.
	named   immutable.Map[string, []*pool]
	unnamed immutable.Map[PoolID, *pool]
}

// A Rule taints the devices that it matches. A nil field matches all.
type Rule struct {
	Name                 string
	Driver, Pool, Device *string
	Taint                resourcev1.DeviceTaint
}

func (r *Rule) covers(id PoolID) bool {
	return ptr.Deref(r.Driver, id.Driver) == id.Driver && ptr.Deref(r.Pool, id.Name) == id.Name
}

// A Hold is a claim's use of one device.
type Hold struct {
	Claim  *resourcev1.ResourceClaim
	Result *resourcev1.DeviceRequestAllocationResult
}

// Slices returns the number of slices.
func (x *Index) Slices() int { return x.slices.Len() }

// An Update is an index that is being written. [Update.Finish] must end it.
type Update struct {
	x     *Index
	batch *immutable.Batch
	// changed has the pools to make anew, with true if their slices changed.
	changed map[PoolID]bool
}

// Update starts to write to x.
func (x *Index) Update(b *immutable.Batch) Update { return Update{x, b, map[PoolID]bool{}} }

func (u Update) touch(id PoolID) {
	if !u.changed[id] {
		u.changed[id] = false
	}
}

// PutSlice adds or replaces a slice.
func (u Update) PutSlice(api *resourcev1.ResourceSlice) {
	if old := u.x.slices.At(api.Name); old != nil && old.ResourceSlice == api {
		return
	}
	u.DeleteSlice(api.Name)
	s := newSlice(api)
	u.x.slices.Set(u.batch, api.Name, s)
	u.x.slicesByPool.Add(u.batch, s.pool(), s)
	u.changed[s.pool()] = true
}

// DeleteSlice removes a slice, if it is there.
func (u Update) DeleteSlice(name string) {
	if old := u.x.slices.At(name); old != nil {
		u.x.slices.Delete(u.batch, name)
		u.x.slicesByPool.Remove(u.batch, old.pool(), old)
		u.changed[old.pool()] = true
	}
}

// PutRule adds or replaces a rule.
func (u Update) PutRule(rule *Rule) {
	u.DeleteRule(rule.Name)
	u.x.rules.Set(u.batch, rule.Name, rule)
	u.x.rulesByPool.Add(u.batch, ptr.Deref(rule.Pool, ""), rule)
	u.touchPoolsOf(rule)
}

// DeleteRule removes a rule, if it is there.
func (u Update) DeleteRule(name string) {
	if old := u.x.rules.At(name); old != nil {
		u.x.rules.Delete(u.batch, name)
		u.x.rulesByPool.Remove(u.batch, ptr.Deref(old.Pool, ""), old)
		u.touchPoolsOf(old)
	}
}

func (u Update) touchPoolsOf(rule *Rule) {
	if rule.Driver != nil && rule.Pool != nil {
		u.touch(PoolID{*rule.Driver, *rule.Pool})
		return
	}
	for id := range u.x.pools.Keys() {
		if rule.covers(id) {
			u.touch(id)
		}
	}
}

// Hold notes the devices that a claim has been allocated.
func (u Update) Hold(claim *resourcev1.ResourceClaim) {
	u.editHolds(claim, (*immutable.Groups[string, Hold]).Add)
}

// Release undoes [Update.Hold] for the same value.
func (u Update) Release(claim *resourcev1.ResourceClaim) {
	u.editHolds(claim, (*immutable.Groups[string, Hold]).Remove)
}

func (u Update) editHolds(claim *resourcev1.ResourceClaim, edit func(*immutable.Groups[string, Hold], *immutable.Batch, string, Hold)) {
	if claim.Status.Allocation == nil {
		return
	}
	for i := range claim.Status.Allocation.Devices.Results {
		result := &claim.Status.Allocation.Devices.Results[i]
		if ptr.Deref(result.AdminAccess, false) {
			continue
		}
		id := PoolID{result.Driver, result.Pool}
		immutable.Edit(u.batch, &u.x.holds, id, func(holds *immutable.Groups[string, Hold]) {
			edit(holds, u.batch, result.Device, Hold{claim, result})
		})
		u.touch(id)
	}
}

// Finish makes each pool anew that the update touched.
func (u Update) Finish() {
	for id, slicesChanged := range u.changed {
		old := u.x.pools.At(id)
		var c *catalog
		switch {
		case slicesChanged && u.x.slicesByPool.Count(id) > 0:
			c = newCatalog(slices.Collect(u.x.slicesByPool.Members(id)))
		case !slicesChanged && old != nil:
			c = old.catalog
		}
		if old != nil && slicesChanged {
			u.unlist(old)
		}
		if c != nil {
			u.list(&pool{id: id, catalog: c, rules: u.x.rulesFor(id), holds: u.x.holds.At(id)})
		}
	}
}

func (x *Index) rulesFor(id PoolID) (rules []*Rule) {
	for _, name := range []string{"", id.Name} {
		for rule := range x.rulesByPool.Members(name) {
			if rule.covers(id) {
				rules = append(rules, rule)
			}
		}
	}
	slices.SortFunc(rules, func(a, b *Rule) int { return cmp.Compare(a.Name, b.Name) })
	return rules
}

func (u Update) othersOn(node string, p *pool) []*pool {
	return slices.DeleteFunc(slices.Clone(u.x.named.At(node)), func(other *pool) bool { return other.id == p.id })
}

func (u Update) list(p *pool) {
	u.x.pools.Set(u.batch, p.id, p)
	for node := range p.byNode {
		u.x.named.Set(u.batch, node, append(u.othersOn(node, p), p))
	}
	if len(p.unnamed) > 0 {
		u.x.unnamed.Set(u.batch, p.id, p)
	}
}

func (u Update) unlist(p *pool) {
	u.x.pools.Delete(u.batch, p.id)
	u.x.unnamed.Delete(u.batch, p.id)
	for node := range p.byNode {
		if others := u.othersOn(node, p); len(others) > 0 {
			u.x.named.Set(u.batch, node, others)
		} else {
			u.x.named.Delete(u.batch, node)
		}
	}
}
