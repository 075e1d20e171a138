package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/schedpolicy/schedpolicy/cluster"
	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// NodePool keeps all of a pool's fields. Package dump takes the kind from the type's name.
type NodePool struct{ unstructured.Unstructured }

// save writes a cluster to a file, if one is named. The file changes only once all is written.
func (in *input) save(name string, snapshot *cluster.Snapshot) error {
	if name == "" {
		return nil
	}
	kept, err := dump.Decode[struct{ NodePools []*NodePool }](in.reader)
	if err != nil {
		return err
	}
	var pools []metav1.Object
	for _, pool := range kept.NodePools {
		pools = append(pools, pool)
	}
	// A dump may hold secrets in its pods' environments, and this file is for its owner alone.
	file, err := os.CreateTemp(filepath.Dir(name), ".explain-*")
	if err != nil {
		return fmt.Errorf("-save %s: %w", name, errors.Unwrap(err))
	}
	if err = errors.Join(dump.Write(file, snapshot.Objects(), pools...), file.Close()); err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("-save: %w", err), os.Remove(file.Name()))
	}
	return nil
}
