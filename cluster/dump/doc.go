// Package dump reads Kubernetes objects as kubectl and people save them, and
// returns what package cluster takes:
//
//	var r dump.Reader
//	err := r.ReadPath(ctx, "dump.json") // or a directory
//	snap := cluster.NewSnapshot(r.Objects())
//	options, err := r.Options()
//
// It takes JSON and YAML, as lists, arrays or a run of documents, and the output of
// kubectl cluster-info dump. A list is read item by item, so memory follows what
// is kept and not the size of the file. Either every object of a kind that it
// reads is kept, or there is an error or a warning.
//
// [Decode] gives the kinds that package arbiter or the caller adds.
package dump

// Command makes a dump of the built-in kinds that bear on a decision. It leaves
// out DeviceClasses, since asking for them fails on a cluster that has no such API.
const Command = "kubectl get nodes,pods,namespaces,services,rc,rs,sts,deploy,ds,controllerrevisions,jobs,cronjobs,pdb,priorityclasses,limitranges,resourcequotas,runtimeclasses," +
	"pvc,pv,sc,csidrivers,csistoragecapacities,csinodes,volumeattachments -A -o json > dump.json"
