package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster"
)

// appendTo makes a repeatable flag.
func appendTo[T any](list *[]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		*list = append(*list, value)
		return err
	}
}

// eachOf makes a flag of a comma-separated list.
func eachOf(add func(item string) error) func(string) error {
	return func(list string) error {
		items := strings.Fields(strings.ReplaceAll(list, ",", " "))
		if len(items) == 0 {
			return errors.New("the list is empty")
		}
		for _, item := range items {
			if err := add(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func asIs(text string) (string, error) { return text, nil }

func oneOf(allowed ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(allowed, text) {
			return "", fmt.Errorf("%q is not one of %s", text, strings.Join(allowed, ", "))
		}
		return text, nil
	}
}

// parsePodKey reads NS/NAME, or NAME alone, which leaves the namespace to -n.
func parsePodKey(text string) (cluster.Key, error) {
	switch parts := strings.Split(text, "/"); {
	case slices.Contains(parts, "") || len(parts) > 2:
		return cluster.Key{}, fmt.Errorf("%q is not NS/NAME", text)
	case len(parts) == 1:
		return cluster.Key{Name: text}, nil
	default:
		return cluster.Key{Namespace: parts[0], Name: parts[1]}, nil
	}
}

// shortKinds are kubectl's short names of the kinds of workload.
var shortKinds = map[string]string{
	"Deployment": "deploy", "ReplicaSet": "rs", "ReplicationController": "rc", "StatefulSet": "sts", "DaemonSet": "ds", "Job": "job",
}

// parseWorkload takes a kind in any case, in the plural, or by its short name.
func parseWorkload(text string) (cluster.Workload, error) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 || slices.Contains(parts, "") {
		return cluster.Workload{}, fmt.Errorf("%q is not KIND/NS/NAME", text)
	}
	w := cluster.Workload{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
	for kind, short := range shortKinds {
		if strings.EqualFold(w.Kind, kind) || strings.EqualFold(w.Kind, kind+"s") || strings.EqualFold(w.Kind, short) {
			w.Kind = kind
		}
	}
	return w, nil
}

type scaling struct {
	workload cluster.Workload
	replicas int32
}

func parseScaling(text string) (scaling, error) {
	name, number, _ := strings.Cut(text, "=")
	replicas, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return scaling{}, fmt.Errorf("%q is not KIND/NS/NAME=N, with a number of replicas", text)
	}
	w, err := parseWorkload(name)
	if err == nil && (shortKinds[w.Kind] == "" || w.Kind == "DaemonSet") {
		err = fmt.Errorf("a %s cannot be scaled: give a Deployment, ReplicaSet, StatefulSet or Job", w.Kind)
	}
	return scaling{w, int32(replicas)}, err
}
