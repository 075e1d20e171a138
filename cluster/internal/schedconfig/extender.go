package schedconfig

import (
	"net/url"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// An Extender is a web service that a scheduler asks after its plugins.
type Extender struct {
	URLPrefix        string `json:"urlPrefix"`
	FilterVerb       string `json:"filterVerb"`
	PrioritizeVerb   string `json:"prioritizeVerb"`
	ManagedResources []struct {
		Name               v1.ResourceName `json:"name"`
		IgnoredByScheduler bool            `json:"ignoredByScheduler"`
	} `json:"managedResources"`
}

// IgnoredResources returns those that the scheduler leaves to its extenders.
func (c *Configuration) IgnoredResources() (names []v1.ResourceName) {
	for _, e := range c.Extenders {
		for _, r := range e.ManagedResources {
			if r.IgnoredByScheduler {
				names = append(names, r.Name)
			}
		}
	}
	return names
}

// Concerns reports whether a scheduler would ask the extender where the pod goes.
func (e *Extender) Concerns(pod *v1.Pod) bool {
	if e.FilterVerb == "" && e.PrioritizeVerb == "" {
		return false
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, r := range e.ManagedResources {
			_, requested := c.Resources.Requests[r.Name]
			if _, limited := c.Resources.Limits[r.Name]; requested || limited {
				return true
			}
		}
	}
	return len(e.ManagedResources) == 0
}

// Address leaves out any password, since people paste what they are shown.
func (e *Extender) Address() string {
	if u, err := url.Parse(e.URLPrefix); err == nil {
		return u.Redacted()
	}
	return "a malformed address"
}
