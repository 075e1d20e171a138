package cluster

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/schedpolicy/schedpolicy/cluster/internal/state"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// Doubts are findings about a set of objects as a whole, such as a dump that clearly lacks some
// pods. Every answer of a snapshot that was given them includes them, until [Snapshot.Without]
// removes them.
type Doubts struct{ Findings []verdict.Finding }

// A doubt is one finding, in the form that a state can hold.
type doubt struct {
	metav1.ObjectMeta
	finding verdict.Finding
}

func (d Doubts) objects() (objects []state.Object) {
	for _, f := range d.Findings {
		objects = append(objects, &doubt{metav1.ObjectMeta{Name: f.String()}, f})
	}
	return objects
}

func doubtsOf(objects []*doubt) (d Doubts) {
	for _, o := range objects {
		d.Findings = append(d.Findings, o.finding)
	}
	return d
}

// Doubts returns those that came with the snapshot's objects.
func (s *Snapshot) Doubts() Doubts { return doubtsOf(state.In[*doubt](s.state(), "")) }

// inputFindings returns what every answer starts with.
func (s *Snapshot) inputFindings(options *Options) []verdict.Finding {
	if !state.Has[*doubt](s.state()) {
		return options.InputFindings
	}
	return slices.Concat(s.Doubts().Findings, options.InputFindings)
}
