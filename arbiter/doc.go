// Package arbiter scores nodes with JavaScript over their metrics. It runs the
// scripts of every generation of the Arbiter scheduler plugin unchanged, and
// like that plugin it never filters.
//
//	snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: nodes, Pods: pods, Scores: scripts, Indicants: indicants})
//	eval, err := snap.Evaluate(pod, arbiter.Options{Now: now})
//	scores, failures := eval.Score(ctx, candidates)
//
// A script defines score(), which reads the globals pod and node and returns 0
// to 100. Scripts and metrics come from Arbiter's custom resources, or from
// [Compile] and [NodeMetrics]. docs/arbiter.md is the script author's page.
//
// # Determinism
//
// Every run of a script on a node starts in a new JavaScript world, and what it
// changes there nothing else sees. Keys are sorted, Math.random is seeded and
// the time is [Options.Now]. Two things come from outside: deadlines, which are
// reported whenever they strike, and the time zone of Date's local methods.
//
// # Scripts are trusted code
//
// A script has no files, network or timers, and its time is bounded. Its memory
// is not, and cannot be within one process: a one-line script can end the
// program that runs it. Whoever may create a Score supplies such code, so set
// [Options.ScriptNamespaces], or run this package in a process of its own.
//
// Snapshots, evaluations and scripts never change, and are safe for concurrent
// use.
package arbiter
