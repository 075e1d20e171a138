package core

// A Ref is a snapshot's pointer to its index. A public snapshot embeds one under
// an unexported name. That keeps it out of the public API, and yet lets package cluster
// point it at the index that all policies share.
type Ref struct{ index *Index }

func (r *Ref) ref() *Ref { return r }

// Of returns the index of a snapshot that embeds a [Ref].
func Of(snapshot interface{ ref() *Ref }) *Index {
	if index := snapshot.ref().index; index != nil {
		return index
	}
	return new(Index)
}

// Over returns a copy of the snapshot that reads this index.
func Over[S any, P interface {
	*S
	ref() *Ref
}](snapshot P, index *Index) P {
	next := P(new(*snapshot))
	next.ref().index = index
	return next
}
