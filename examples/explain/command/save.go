package command

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/fleet"
)

// save writes the cluster that results to a file, if one is named.
func (in *input) save(name string, snapshot *cluster.Snapshot) error {
	if name == "" {
		return nil
	}
	// This keeps all of a pool's fields. Package dump takes the kind from the type's name.
	type NodePool struct{ unstructured.Unstructured }
	kept, err := dump.Decode[struct{ NodePools []*NodePool }](in.reader)
	if err != nil {
		return err
	}
	var pools []metav1.Object
	for _, pool := range kept.NodePools {
		pools = append(pools, pool)
	}
	return in.writeDump("-save", name, snapshot.Objects(), pools)
}

// share writes the cluster as it is, without what no answer reads.
func (in *input) share(o *options, out *printer) error {
	name := o.share
	existing, _ := os.Stat(name)
	for _, file := range slices.Concat(o.files, o.with) {
		if read, err := os.Stat(file); err == nil && os.SameFile(read, existing) {
			return fmt.Errorf("-share %s would replace its own input: give another name", name)
		}
	}
	kept, err := dump.Decode[struct{ NodePools []*fleet.NodePool }](in.reader)
	if err != nil {
		return err
	}
	var pools []metav1.Object
	for _, pool := range kept.NodePools {
		pool.ObjectMeta, pool.Spec.Template.Annotations = metav1.ObjectMeta{Name: pool.Name}, nil
		pools = append(pools, pool)
	}
	if err := in.writeDump("-share", name, dump.Redact(in.reader.Objects()), pools); err != nil {
		return err
	}
	out.remark("Wrote " + name + ". Names, labels, images and most parameters of StorageClasses are still in it.")
	if in.reader.Has("KubeSchedulerConfiguration", "ConfigMap") || len(in.options.Profiles) > 0 {
		out.warn("the dump has no scheduler configuration and no driver's settings, so pass those on with it")
	}
	return nil
}

// writeDump changes the file only once all is written.
func (in *input) writeDump(flag, name string, objects cluster.Objects, others []metav1.Object) error {
	for _, status := range in.reader.Refusals() {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(status)
		if err != nil {
			return err
		}
		others = append(others, &unstructured.Unstructured{Object: fields})
	}
	if linked, err := filepath.EvalSymlinks(name); err == nil {
		name = linked
	}
	if existing, err := os.Lstat(name); err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("%s %s: it is not a regular file", flag, name)
	}
	// A dump may hold secrets in its pods' environments, so this file is for its owner alone.
	file, err := os.CreateTemp(filepath.Dir(name), ".explain-*")
	if err != nil {
		return fmt.Errorf("%s %s: %w", flag, name, errors.Unwrap(err))
	}
	if err = errors.Join(dump.Write(file, objects, others...), file.Close()); err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s: %w", flag, err), os.Remove(file.Name()))
	}
	return nil
}
