package main

import (
	"cmp"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/schedpolicy/schedpolicy/internal/manifest"
	"github.com/schedpolicy/schedpolicy/internal/object"
	"github.com/schedpolicy/schedpolicy/internal/podstate"
)

const dumpCommand = "kubectl get nodes,pods,services,rc,rs,sts,deploy,pdb,priorityclasses,pvc,pv,sc,csidrivers,csistoragecapacities -A -o json > dump.json"

//go:embed sample/*.yaml
var sample embed.FS

// sampleTime is the present of the embedded sample.
const sampleTime = "2026-01-01T12:00:00Z"

// A cluster is all that was read. Each policy decodes the kinds that it needs
// from objects.
type cluster struct {
	objects  *manifest.Set
	isSample bool
	now      time.Time

	nodes map[string]*v1.Node
	pods  map[types.NamespacedName]*v1.Pod
	// podsOn lists, by node, the pods that take up room there.
	podsOn map[string][]*v1.Pod
}

func load(o *options, stdin io.Reader, progress *progress) (*cluster, error) {
	c := &cluster{objects: &manifest.Set{Progress: progress.objects}, isSample: len(o.files) == 0}
	present, err := time.Now(), error(nil)
	if c.isSample {
		present, err = c.readSample()
	} else {
		err = c.readFiles(o.files, stdin, &meter{limit: o.maxInput.Quantity, progress: progress})
	}
	if err != nil {
		return nil, err
	}
	c.now = cmp.Or(o.now, present)
	return c, c.index()
}

func (c *cluster) readSample() (present time.Time, err error) {
	files, err := fs.Glob(sample, "sample/*.yaml")
	if err != nil {
		return present, err
	}
	for _, name := range files {
		file, err := sample.Open(name)
		if err != nil {
			return present, err
		}
		if err := c.objects.Read(name, file); err != nil {
			return present, err
		}
	}
	return time.Parse(time.RFC3339, sampleTime)
}

func (c *cluster) readFiles(names []string, stdin io.Reader, m *meter) error {
	for _, name := range names {
		if err := c.readFile(name, stdin, m); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) readFile(name string, stdin io.Reader, m *meter) error {
	if name == "-" {
		return m.read(c.objects, "standard input", stdin)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read from
	return m.read(c.objects, name, file)
}

func (c *cluster) index() error {
	core, err := manifest.Decode[struct {
		Nodes []*v1.Node
		Pods  []*v1.Pod
	}](c.objects)
	if err != nil {
		return err
	}
	c.nodes, c.pods, c.podsOn = map[string]*v1.Node{}, map[types.NamespacedName]*v1.Pod{}, map[string][]*v1.Pod{}
	for _, node := range core.Nodes {
		c.nodes[node.Name] = node
	}
	for _, pod := range core.Pods {
		c.pods[object.Key(pod)] = pod
		if node := pod.Spec.NodeName; node != "" && !podstate.Finished(pod) {
			c.podsOn[node] = append(c.podsOn[node], pod)
		}
	}
	return nil
}

// pod returns the named pod, or says how to get a dump that has it.
func (c *cluster) pod(key types.NamespacedName) (*v1.Pod, error) {
	if pod := c.pods[key]; pod != nil {
		return pod, nil
	}
	for _, other := range slices.SortedFunc(maps.Keys(c.pods), object.CompareKeys) {
		if other.Name == key.Name {
			return nil, fmt.Errorf("the input has no pod %s, but it has %s", key, other)
		}
	}
	return nil, c.lacks("pod " + key.String())
}

// lacks reports that the input has no such thing, as in "nodes" or "node a-0".
func (c *cluster) lacks(what string) error {
	if c.isSample {
		return fmt.Errorf("the embedded sample has no %s; to read your own cluster, pass -f with a dump from: %s", what, dumpCommand)
	}
	return fmt.Errorf("the input has no %s; make a full dump with: %s", what, dumpCommand)
}
