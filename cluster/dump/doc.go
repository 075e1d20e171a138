// Package dump reads Kubernetes objects as kubectl and people save them, and
// returns what package cluster takes:
//
//	var r dump.Reader
//	err := r.ReadPath(ctx, "dump.json") // or a directory
//	snap := cluster.NewSnapshot(r.Objects())
//	options, err := r.Options()
//
// It takes JSON and YAML, as lists, arrays or a run of documents, and the output of
// kubectl cluster-info dump, also in gzip, tar and zip files. A list is read item by
// item, so memory follows what is kept and not the size of the file. Either every
// object of a kind that it reads is kept, or there is an error or a warning.
//
// [Decode] gives the kinds that package arbiter or the caller adds.
package dump

import (
	"strings"

	"github.com/schedpolicy/schedpolicy/internal/kinds"
)

// Command makes a dump of the kinds that are read and that every cluster serves. It
// leaves out the others, such as DeviceClasses, since kubectl fails if it is asked for
// a kind that the cluster lacks.
var Command = "kubectl get " + strings.Join(kinds.KubectlNames(), ",") + " -A -o json > dump.json"
