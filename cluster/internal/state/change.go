package state

// A Change is objects to add or replace, and objects to remove.
type Change struct{ With, Without []Object }

// Changed returns the state after the change.
func (s *State) Changed(c Change) *State {
	return s.Without(ObjectsOf(c.Without...)).With(ObjectsOf(c.With...))
}

// Put returns a state in which these objects are added or replaced.
func (s *State) Put(objects ...Object) *State { return s.With(ObjectsOf(objects...)) }

// AsObjects widens a list of one type.
func AsObjects[O Object](typed []O) []Object {
	objects := make([]Object, len(typed))
	for i, o := range typed {
		objects[i] = o
	}
	return objects
}
