// Package arbiter scores nodes with JavaScript over their metrics. It runs the
// scripts of every generation of the Arbiter scheduler plugin unchanged, and
// like that plugin it never filters.
//
//	snap := arbiter.NewSnapshot(arbiter.Objects{Nodes: nodes, Pods: pods, Scores: scripts, Indicants: indicants})
//	eval, err := snap.Evaluate(pod, arbiter.Options{Now: now, Sandbox: box})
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
// # Scripts need a sandbox, or trust
//
// In this process a script's time is bounded but its memory is not: one line can end
// the program. With [Options.Sandbox], scripts run in a worker process, where they can
// end only that. So the snapshot's Scores run only there, unless [Options.TrustScores]
// is set. A [Memo] spares scripts from working out an answer that they just gave.
package arbiter
