package nodeset_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/nodeset"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

// names spans several words of a row set, and several chunks of a vector.
const names = 200

func nameOf(i int) string { return fmt.Sprint("n", i) }

func labelKeys() []string { return []string{"rack", v1.LabelTopologyZone, "serial"} }

func randomNode(random *rand.Rand) *v1.Node {
	node := &v1.Node{}
	node.Name, node.Labels = nameOf(random.IntN(names)), map[string]string{}
	values := []string{[]string{"", "1", "2", "x"}[random.IntN(4)], fmt.Sprint(random.IntN(3)), fmt.Sprint(random.Int())}
	for i, key := range labelKeys() {
		if random.IntN(4) > 0 {
			node.Labels[key] = values[i]
		}
	}
	node.Spec.Unschedulable = random.IntN(8) == 0
	for range random.IntN(3) {
		node.Spec.Taints = append(node.Spec.Taints, v1.Taint{Key: "k", Value: fmt.Sprint(random.IntN(2))})
	}
	return node
}

// A version is a table with its plain model.
type version struct {
	table     nodeset.Table
	directory nodeset.Directory
	nodes     map[string]*v1.Node
	// rows are kept from what the table says has changed.
	rows map[string]int32
	// peak is the most nodes that it or an ancestor has held.
	peak int
}

// history makes small and large changes, some of them to an older version.
func history() []*version {
	random := rand.New(rand.NewPCG(1, 1))
	versions := []*version{{nodes: map[string]*v1.Node{}, rows: map[string]int32{}}}
	for range 300 {
		next, b := *versions[max(0, len(versions)-1-random.IntN(3))], new(immutable.Batch)
		next.nodes, next.rows = maps.Clone(next.nodes), maps.Clone(next.rows)
		change := []*v1.Node{nil}
		for range []int{1, 1, 2, 5, 150}[random.IntN(5)] {
			change = append(change, randomNode(random))
		}
		next.apply(b, change, random.IntN(5) < 2)
		next.peak = max(next.peak, len(next.nodes))
		versions = append(versions, &next)
	}
	return versions
}

func (v *version) apply(b *immutable.Batch, change []*v1.Node, remove bool) {
	changed := func(row int32, old, node *v1.Node) {
		if old == nil {
			v.rows[node.Name] = row
		} else if node == nil {
			delete(v.rows, old.Name)
		}
	}
	if remove {
		v.table.Delete(b, change, changed)
		v.directory.Delete(b, change)
	} else {
		v.table.Put(b, change, changed)
		v.directory.Put(b, change)
	}
	for _, node := range change[1:] {
		v.nodes[node.Name] = node
		if remove {
			delete(v.nodes, node.Name)
		}
	}
}

func TestANodeKeepsItsRowAndNoRowLeaks(t *testing.T) {
	var all []string
	for i := range names {
		all = append(all, nameOf(i))
	}
	for _, v := range history() {
		sorted := slices.Sorted(maps.Keys(v.nodes))
		cf.Same(t, "names", v.table.Names(v.table.All()), sorted)
		cf.Same(t, "the directory's names", v.directory.Names(v.directory.All()), sorted)
		cf.Same(t, "nodes and rows", []int{v.table.Len(), v.table.All().Len(), v.table.Size()}, []int{len(v.nodes), len(v.nodes), v.peak})
		for i, row := range v.table.Rows(all) {
			want, ok := v.rows[all[i]]
			if !ok {
				want = nodeset.None
			}
			if row != want || v.table.Row(all[i]) != want || v.table.Node(row) != v.nodes[all[i]] || ok && v.table.Name(row) != all[i] {
				t.Fatalf("%s is in row %d or %d, which holds %q; want row %d", all[i], row, v.table.Row(all[i]), v.table.Name(row), want)
			}
		}
	}
}

func TestColumnsFollowLabelsAndNoDomainLeaks(t *testing.T) {
	for _, v := range history() {
		for _, key := range labelKeys() {
			column, counts, labelled := v.table.Column(key), map[string]int{}, 0
			for name, node := range v.nodes {
				value, has := node.Labels[key]
				if domain := column.At(v.rows[name]); has != (domain != nodeset.None) || column.Value(domain) != value {
					t.Fatalf("%s has the labels %v, but its %s is in domain %d, %q", name, node.Labels, key, domain, column.Value(domain))
				}
				if has {
					counts[value]++
					labelled++
				}
			}
			cf.Same(t, "values of "+key, column.Values(), slices.Sorted(maps.Keys(counts)))
			for value, count := range counts {
				cf.Same(t, "nodes in a domain", column.Nodes(column.Domain(value)), count)
			}
			if column.Len() != labelled || column.Size() > v.peak {
				t.Fatalf("%s has %d nodes in %d domains; want %d nodes, and at most %d domains", key, column.Len(), column.Size(), labelled, v.peak)
			}
		}
		zones := v.table.Zones()
		for name, node := range v.nodes {
			_, zone := nodeset.SplitZone(zones.Value(zones.At(v.rows[name])))
			cf.Same(t, "zone", zone, node.Labels[v1.LabelTopologyZone])
		}
	}
}

func TestEachSetOfTaintsIsJudgedOnce(t *testing.T) {
	describe := func(node *v1.Node) string {
		if !node.Spec.Unschedulable && len(node.Spec.Taints) == 0 {
			return ""
		}
		return fmt.Sprint(node.Spec.Unschedulable, node.Spec.Taints)
	}
	for _, v := range history() {
		judged, distinct := map[string]int{}, map[string]int{}
		answers := nodeset.JudgeTaints(&v.table, func(node *v1.Node) string {
			judged[describe(node)]++
			return describe(node)
		})
		for name, node := range v.nodes {
			cf.Same(t, "answer", answers.At(v.rows[name]), describe(node))
			distinct[describe(node)] = 1
		}
		delete(distinct, "")
		cf.Same(t, "sets judged", judged, distinct)
	}
}
