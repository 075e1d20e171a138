// Package plugin lists the scheduler plugins in its subdirectories. To link
// only some of them, import those and register each with its Name and New.
package plugin

import (
	"k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/arbiter"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/defaultpodtopologyspread"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedinterpodaffinity"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/indexedtopologyspread"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/localstorage"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/openlocal"
	"github.com/schedpolicy/schedpolicy/examples/kube/plugin/pdbchecker"
)

// Register adds every plugin to a registry. It is an option of
// kube-scheduler's app.NewSchedulerCommand.
func Register(registry runtime.Registry) error {
	return registry.Merge(runtime.Registry{
		arbiter.Name:                  arbiter.New,
		defaultpodtopologyspread.Name: defaultpodtopologyspread.New,
		indexedinterpodaffinity.Name:  indexedinterpodaffinity.New,
		indexedtopologyspread.Name:    indexedtopologyspread.New,
		localstorage.Name:             localstorage.New,
		openlocal.Name:                openlocal.New,
		pdbchecker.Name:               pdbchecker.New,
	})
}
