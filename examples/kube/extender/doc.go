// Package extender puts the policies behind kube-scheduler's extender protocol,
// for clusters that keep the stock scheduler.
//
//	policies, err := extender.Watch(ctx, config, extender.Options{
//		Policies: map[extender.Policy]int64{extender.LocalStorage: 1, extender.PDB: 1},
//	})
//	err = http.Serve(listener, extender.NewMux(policies))
//
// [Filter], [Prioritize] and [Preempt] are the verbs, for a program that has a
// server of its own. Each takes requests with and without nodeCacheCapable, and
// is safe for concurrent use.
//
// An extender sees the cluster through informers, so it learns of a placement
// only once the API server has: it has no Reserve.
package extender
