// Package devicefit says on which nodes a pod can have its devices, and which ones
// it would get. It is the DynamicResources plugin of kube-scheduler v1.37, with
// every feature that is on by default, and it chooses the same devices.
//
// Selectors are written in CEL. The interpreter is large, so only a program that
// asks for it links it:
//
//	import _ "github.com/schedpolicy/schedpolicy/cluster/devicefit/cel"
//
// Without that, the claims of a pod that needs a selector are not judged, and
// [Evaluation.NotChecked] says so.
//
// Snapshots and evaluations never change, and are safe for concurrent use. Inside,
// they remember what they have worked out, such as a selector's verdict on a device.
//
// The search counts and matches devices first, and tries only one of several that are
// alike. So it decides cases on which kube-scheduler times out. It gives [ReasonError]
// if a selector fails, if a claim needs over 32 devices, or if a request for all
// devices finds a faulty pool or breaks a constraint. In package cluster, the score has
// weight 2.
package devicefit
