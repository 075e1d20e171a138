package placement

import (
	"slices"

	"github.com/schedpolicy/schedpolicy/internal/amount"
	"github.com/schedpolicy/schedpolicy/localstorage/volume"
)

// Findings are the facts behind the verdict on one node.
type Findings struct {
	Pins    []Pin
	Volumes []volume.Volume
	// Pools are those that some volume could use.
	Pools []PoolFinding
}

// A PoolFinding is a pool as one pod finds it.
type PoolFinding struct {
	Pool
	// Free is what the charges leave, and Requested what the pod takes or would have to.
	Free, Requested int64
}

// Findings returns the facts of a trial. Its pins must not be changed.
func (e *Evaluation) Findings(t *Trial) Findings {
	f := Findings{Pins: e.Pins}
	for i := range e.Demands {
		f.Volumes = append(f.Volumes, e.Volume(t, i))
	}
	for _, p := range t.Pools {
		if e.Wants(p) {
			f.Pools = append(f.Pools, e.Finding(t, p))
		}
	}
	return f
}

// Volume returns the i-th demand, with its pool if the trial found one.
func (e *Evaluation) Volume(t *Trial, i int) volume.Volume {
	v := e.Demands[i].Volume
	v.Pool = ""
	if i < len(t.Chosen) {
		v.Pool = t.Pools[t.Chosen[i]].Name
	}
	return v
}

// Finding describes one of the trial's pools.
func (e *Evaluation) Finding(t *Trial, p *Pool) PoolFinding {
	f := PoolFinding{Pool: *p, Free: p.Free()}
	if p.MaxVolumeSize != nil {
		f.MaxVolumeSize = new(*p.MaxVolumeSize) // The caller may write to it.
	}
	for i := range e.Demands {
		if at := t.destination(&e.Demands[i], i); at != none && p.paysFor(t.Pools[at]) {
			f.Requested = amount.Add(f.Requested, e.Demands[i].Size)
		}
	}
	return f
}

// destination returns the index of the pool that the i-th demand took, or else of
// the only one that it could take, or none.
func (t *Trial) destination(d *Demand, i int) int {
	if i < len(t.Chosen) {
		return t.Chosen[i]
	}
	serves := func(p *Pool) bool { return p.Serves(d) }
	first := slices.IndexFunc(t.Pools, serves)
	hasChoice := slices.ContainsFunc(t.Pools[first+1:], serves)
	if hasChoice || d.Exclusive && slices.Contains(t.Chosen, first) {
		return none
	}
	return first
}
