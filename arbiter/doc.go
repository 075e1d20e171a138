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
// Every run of a script on a node starts in a new JavaScript runtime, and nothing else
// sees what it changes there. Keys are sorted, Math.random is seeded and the time is
// [Options.Now]. Two things come from outside: deadlines, which are reported whenever
// they are reached, and the time zone of Date's local methods.
//
// # Scripts need a sandbox, or trust
//
// In this process a script's time is bounded but its memory is not: one line can crash
// the program. With [Options.Sandbox], scripts run in a worker process, and can crash
// only that process. So the snapshot's Scores run only there, unless
// [Options.TrustScores] is set. A [Memo] avoids running a script again for an answer
// that it just gave.
package arbiter
