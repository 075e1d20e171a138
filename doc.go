// Package schedpolicy is a library of Kubernetes scheduling policies, written
// as pure functions over snapshots of plain API objects. This package holds no
// code. Most programs want [github.com/schedpolicy/schedpolicy/cluster], which
// gives kube-scheduler's whole decision and answers what-if questions.
//
// Each policy also works alone:
//
//   - [github.com/schedpolicy/schedpolicy/cluster/nodefit],
//     [github.com/schedpolicy/schedpolicy/cluster/podaffinity],
//     [github.com/schedpolicy/schedpolicy/cluster/devicefit] and
//     [github.com/schedpolicy/schedpolicy/cluster/volumefit]: the rest of
//     kube-scheduler's default profile.
//   - [github.com/schedpolicy/schedpolicy/topologyspread]: topology spread
//     constraints and selector spread.
//   - [github.com/schedpolicy/schedpolicy/pdb]: disruption budgets, and victims
//     that break none.
//   - [github.com/schedpolicy/schedpolicy/localstorage]: fit and score for Carina
//     and for any driver that publishes CSIStorageCapacity.
//   - [github.com/schedpolicy/schedpolicy/priorities]: open-local's fit and
//     priorities.
//   - [github.com/schedpolicy/schedpolicy/arbiter]: scores from JavaScript over
//     node metrics.
//
// # One shape
//
// NewSnapshot indexes a policy's Objects. With and Without return a changed snapshot in
// time that depends on the size of the change, and leave the old one as it was.
// Evaluate does the work that depends on the pod alone. On its result, Filter gives a
// Reason for one node, Feasible lists the nodes that pass, Score rates them from 0 to
// 100, and Explain gives the numbers behind all three. Two policies differ: pdb judges
// pods, so its snapshot yields a Ledger, and arbiter only scores.
//
// # Purity
//
// No policy does I/O, logs, reads a clock or changes its input. The order of distinct
// objects never matters, no object causes a panic, and every value is safe for
// concurrent use. The exceptions are the deadlines on scripts, and the memo and sandbox
// that a caller may give them.
//
// Each policy has a test kit beside it, such as topologyspreadtest, with which
// you can property-test your own filters and scores.
package schedpolicy
