package selector_test

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/schedpolicy/schedpolicy/internal/index/immutable"
	"github.com/schedpolicy/schedpolicy/internal/index/selector"
	"github.com/schedpolicy/schedpolicy/internal/testkit/draw"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

func TestMain(m *testing.M) { fixture.RunSeeded(m, 500) }

func TestTheIndexFindsWhatApimachineryMatches(t *testing.T) {
	choices := map[string][]string{"app": {"a", "b", ""}, "tier": {"x", "y"}}
	rapid.Check(t, func(t *rapid.T) {
		var index selector.Index[int]
		held := map[int]labels.Selector{}
		for range rapid.IntRange(0, 30).Draw(t, "changes") {
			id := rapid.IntRange(0, 9).Draw(t, "id")
			if draw.OneIn(t, "delete", 4) {
				index.Delete(new(immutable.Batch), id)
				delete(held, id)
				continue
			}
			api := draw.Selector(t, choices)
			parsed, err := selector.Parse(api)
			if err != nil {
				t.Fatal(err)
			}
			index.Set(new(immutable.Batch), id, parsed)
			held[id], _ = metav1.LabelSelectorAsSelector(api)
		}
		set := draw.Labels(t, choices, 3)
		var got, want []int
		for id := range index.Matching(set) {
			got = append(got, id)
		}
		for id := range 10 {
			if s := held[id]; s != nil && s.Matches(labels.Set(set)) {
				want = append(want, id)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Fatalf("%v matches %v, want %v", set, got, want)
		}
	})
}

func TestAMapKeepsItsForksAndDoesNotAllocate(t *testing.T) {
	web := map[string]string{"app": "web"}
	var first selector.Map[int, int]
	b := new(immutable.Batch)
	for name := range 40 {
		first.Set(b, name, []selector.Selector{selector.FromLabels(web), {}}[name%2], name)
	}
	second, b := first, new(immutable.Batch)
	var wantFirst, wantSecond []int
	for name := range 40 {
		wantFirst = append(wantFirst, name)
		switch name % 3 {
		case 0:
			second.Delete(b, name)
		case 1:
			second.Set(b, name, selector.FromLabels(web), 100+name)
			wantSecond = append(wantSecond, 100+name)
		default:
			second.Set(b, name, selector.Nothing(), name)
		}
	}
	for m, want := range map[*selector.Map[int, int]][]int{&first: wantFirst, &second: wantSecond} {
		got := make([]int, 0, 40)
		allocs := testing.AllocsPerRun(5, func() { got = m.AppendMatching(got[:0], web) })
		slices.Sort(got)
		if !slices.Equal(got, want) || allocs > 0 {
			t.Errorf("got %v with %v allocations, want %v with none", got, allocs, want)
		}
	}
}

func TestAnInvalidSelectorMatchesNothing(t *testing.T) {
	for _, e := range []metav1.LabelSelectorRequirement{
		{Key: "app", Operator: "In"},
		{Key: "app", Operator: "NotIn"},
		{Key: "app", Operator: "DoesNotExist", Values: []string{"a"}},
		{Key: "app", Operator: "Gt", Values: []string{"1"}},
		{Key: "a b", Operator: "DoesNotExist"},
		{Key: "app", Operator: "NotIn", Values: []string{"a b"}},
	} {
		s, err := selector.Parse(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{e}})
		if err == nil || s.Matches(nil) || s.Matches(map[string]string{"": ""}) {
			t.Errorf("%v parses as %q, %v", e, s, err)
		}
	}
}
