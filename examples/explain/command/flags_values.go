package command

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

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

// A recorded flag also reports each value that it is given.
type recorded struct {
	flag.Value
	record func(text string)
}

func (r recorded) Set(text string) error {
	r.record(text)
	return r.Value.Set(text)
}

func (r recorded) String() string { return "" }

// nodeName takes NAME or node/NAME.
func nodeName(text string) string {
	if kind, name, found := strings.Cut(text, "/"); found && slices.Contains([]string{"node", "nodes", "no"}, strings.ToLower(kind)) {
		return name
	}
	return text
}

func parseNode(text string) (string, error) { return nodeName(text), nil }

// parsePodKey reads NS/NAME, or NAME alone, which leaves the namespace to -n. Either may start with "pod/".
func parsePodKey(text string) (cluster.Key, error) {
	switch parts := strings.Split(strings.TrimPrefix(text, "pod/"), "/"); {
	case slices.Contains(parts, "") || len(parts) > 2:
		return cluster.Key{}, fmt.Errorf("%q is not NS/NAME", text)
	case len(parts) == 1:
		return cluster.Key{Name: parts[0]}, nil
	default:
		return cluster.Key{Namespace: parts[0], Name: parts[1]}, nil
	}
}

// shortKinds are kubectl's short names of the kinds of workload.
var shortKinds = map[string]string{
	"Deployment": "deploy", "ReplicaSet": "rs", "ReplicationController": "rc", "StatefulSet": "sts", "DaemonSet": "ds", "Job": "job",
	"CronJob": "cj", "Pod": "po",
}

// parseWorkload takes a kind in any case, in the plural, with its group, or by its short name.
// KIND/NAME leaves the namespace to -n.
func parseWorkload(text string) (cluster.Workload, error) {
	parts := strings.Split(text, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return cluster.Workload{}, fmt.Errorf("%q is not KIND/NS/NAME or KIND/NAME", text)
	}
	w := cluster.Workload{Kind: strings.TrimSuffix(strings.TrimSuffix(parts[0], ".apps"), ".batch"), Name: parts[len(parts)-1]}
	if len(parts) == 3 {
		w.Namespace = parts[1]
	}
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
	w, err := parseScalable(name)
	return scaling{w, int32(replicas)}, err
}

func parseScalable(text string) (cluster.Workload, error) {
	w, err := parseWorkload(text)
	if err == nil && !slices.Contains([]string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "Job"}, w.Kind) {
		err = fmt.Errorf("a %s cannot be scaled: give a Deployment, ReplicaSet, StatefulSet or Job", w.Kind)
	}
	return w, err
}

// parseDeleted takes only the kinds whose pods are known to go with them.
func parseDeleted(text string) (cluster.Workload, error) {
	w, err := parseWorkload(text)
	if err == nil && shortKinds[w.Kind] == "" {
		err = fmt.Errorf("a %s cannot be deleted: give a Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, CronJob or Pod", w.Kind)
	}
	return w, err
}

// A nodeChoice is nodes by name, by label or both.
type nodeChoice struct {
	names    []string
	selector labels.Selector
}

func (c *nodeChoice) given() bool { return len(c.names) > 0 || c.selector != nil }

func (c *nodeChoice) setSelector(text string) (err error) {
	if c.selector != nil {
		return errors.New("give one selector, with commas between its terms")
	}
	c.selector, err = labels.Parse(text)
	return err
}
