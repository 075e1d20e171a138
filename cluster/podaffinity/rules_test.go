package podaffinity_test

import (
	"errors"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestFilter(t *testing.T) {
	db, foreignDB := pod("db", "a0", ""), pod("db", "b0", "", inData)
	revisions := func(keys, meta string) question {
		return question{
			pod:  pod("web-new", "", away(term("web", keys)), "metadata: {labels: {rev: two}}", meta),
			pods: pods{pod("web-0", "a0", "", "metadata: {labels: {rev: one}}"), pod("web-1", "b0", "", "metadata: {labels: {rev: two}}")},
		}
	}
	const blue, all = "namespaceSelector: {matchLabels: {team: blue}}", "a0 a1 b0 x0"
	for name, c := range map[string]struct {
		question
		want string // the feasible nodes
	}{
		"no terms":                     {web("", db), all},
		"affinity by zone":             {web(near(term("db")), db), "a0 a1"},
		"affinity by host":             {web(near(termBy(v1.LabelHostname, "db")), db), "a0"},
		"affinity to nothing":          {web(near(term("db"))), ""},
		"one pod must meet every term": {web(near(term("db"), term("cache")), db, pod("cache", "a0", "")), ""},
		"every key must be met":        {web(near(term("db"), termBy(v1.LabelHostname, "db")), db), "a0"},
		"a missing selector":           {web(near("{topologyKey: zone}"), db), ""},
		"an empty selector":            {web(near("{topologyKey: zone, labelSelector: {}}"), db), "a0 a1"},

		"the first pod goes wherever the key is": {web(near(term("web"))), "a0 a1 b0"},
		"the second follows it":                  {web(near(term("web")), pod("web-0", "b0", "")), "b0"},
		"a pod outside every domain is no first": {web(near(term("web")), pod("web-0", "x0", "")), "a0 a1 b0"},
		"the first must be in the term's scope":  {web(near(term("web", "namespaces: [data]"))), ""},

		"anti-affinity":                    {web(away(term("db")), db), "b0 x0"},
		"any term repels":                  {web(away(term("db"), term("cache")), db, pod("cache", "b0", "")), "x0"},
		"a pod outside every domain":       {web(away(term("db")), pod("db", "x0", "")), all},
		"a placed pod's anti-affinity":     {web("", pod("db", "a0", away(term("web")))), "b0 x0"},
		"a placed pod's affinity is none":  {web("", pod("db", "a0", near(term("web")))), all},
		"preferences refuse nothing":       {web(ratherAway("100", term("db")), pod("db", "a0", ratherAway("100", term("web")))), all},
		"a terminating pod counts":         {web(away(term("db")), pod("db", "a0", "", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}")), "b0 x0"},
		"a finished pod does not":          {web(away(term("db")), pod("db", "a0", away(term("web")), "status: {phase: Failed}")), all},
		"nor does the pod's own copy":      {web(away(term("web")), pod("web-new", "a0", away(term("web")))), all},
		"nor a pod on a node that is gone": {web(away(term("db")), pod("db", "gone", away(term("web")))), all},

		"its own namespace by default":      {web(near(term("db")), foreignDB), ""},
		"listed namespaces replace its own": {web(near(term("db", "namespaces: [data]")), db, foreignDB), "b0"},
		"an empty namespace selector":       {web(near(term("db", "namespaceSelector: {}")), db, foreignDB), "a0 a1 b0"},
		"a namespace selector":              {web(near(term("db", blue)), db, foreignDB).withTeams(), "b0"},
		"list and selector unite":           {web(near(term("db", blue, "namespaces: [shop]")), db, foreignDB).withTeams(), "a0 a1 b0"},
		"the name label needs no object":    {web(near(term("db", "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: data}}")), db, foreignDB), "b0"},
		"a placed pod's own namespace":      {web("", pod("db", "a0", away(term("web")), inData)), all},
		"a placed pod's namespace selector": {web("", pod("db", "a0", away(term("web", "namespaceSelector: {matchLabels: {team: red}}")), inData)).withTeams(), "b0 x0"},

		"matchLabelKeys":              {revisions("matchLabelKeys: [rev]", ""), "a0 a1 x0"},
		"mismatchLabelKeys":           {revisions("mismatchLabelKeys: [rev]", ""), "b0 x0"},
		"a key that the pod lacks":    {revisions("matchLabelKeys: [track]", ""), "x0"},
		"keys merged by the server":   {revisions("matchLabelKeys: [rev]", "metadata: {uid: u}"), "x0"},
		"a placed manifest's own key": {web("", pod("db", "a0", away(term("web", "matchLabelKeys: [rev]")), "metadata: {labels: {rev: one}}")), all},
	} {
		t.Run(name, func(t *testing.T) { cf.Same(t, "feasible nodes", c.evaluate(t).Feasible(), strings.Fields(c.want)) })
	}
}

func TestTheFirstCheckToFailGivesTheReason(t *testing.T) {
	db := pod("db", "a0", away(term("web")))
	for _, c := range []struct {
		affinity   string
		want       podaffinity.Reason
		resolvable bool
	}{
		{near(term("cache")) + ", " + away(term("db")), podaffinity.ReasonAffinity, false},
		{away(term("db")), podaffinity.ReasonAntiAffinity, true},
		{"", podaffinity.ReasonExistingAntiAffinity, true},
	} {
		eval := web(c.affinity, db).evaluate(t)
		cf.Same(t, "verdict", eval.Filter("a1"), c.want)
		cf.Same(t, "resolvable", c.want.Resolvable(), c.resolvable)
		cf.Same(t, "allocations", testing.AllocsPerRun(10, func() { _, _ = eval.Filter("a1"), eval.Filter("b0") }), 0)
	}
}

func TestScore(t *testing.T) {
	dbs := pods{pod("db-0", "a0", ""), pod("db-1", "a1", ""), pod("db-2", "b0", "")}
	needy, fond := pod("db", "a0", near(term("web"))), pod("cache", "b0", ratherNear("4", term("web")))
	const ignore = "ignorePreferredTermsOfExistingPods: true"
	for name, c := range map[string]struct {
		question
		sums, scores []int64
	}{
		"each pod attracts":       {web(ratherNear("10", term("db")), dbs...), []int64{20, 20, 10, 0}, []int64{100, 100, 50, 0}},
		"each pod repels":         {web(ratherAway("10", term("db")), dbs...), []int64{-20, -20, -10, 0}, []int64{0, 0, 50, 100}},
		"its required terms none": {web(near(term("db")), dbs...), []int64{0, 0, 0, 0}, []int64{0, 0, 0, 0}},
		"placed pods' terms":      {web("", needy, fond), []int64{1, 1, 4, 0}, []int64{25, 25, 100, 0}},
		"a higher hard weight":    {web("", needy, fond).with("hardPodAffinityWeight: 8"), []int64{8, 8, 4, 0}, []int64{100, 100, 50, 0}},
		"no hard weight":          {web("", needy, fond).with("hardPodAffinityWeight: 0"), []int64{0, 0, 4, 0}, []int64{0, 0, 100, 0}},
		"placed pods ignored":     {web("", needy, fond).with(ignore), []int64{0, 0, 0, 0}, []int64{0, 0, 0, 0}},
		"unless it has a preference itself": {
			web(ratherNear("1", term("none")), needy, fond).with(ignore), []int64{1, 1, 4, 0}, []int64{25, 25, 100, 0}},
		"rounded as kube-scheduler does": {
			web("", pod("db", "a0", ratherNear("100", term("web"))), pod("cache", "b0", ratherNear("29", term("web")))),
			[]int64{100, 100, 29, 0}, []int64{100, 100, 28, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			eval := c.evaluate(t)
			var sums []int64
			for _, x := range eval.Explain(everyNode()) {
				sums = append(sums, x.Sum)
			}
			cf.Same(t, "sums", sums, c.sums)
			cf.Same(t, "scores", eval.Score(everyNode()), c.scores)
			cf.Same(t, "HasScore", eval.HasScore(), c.sums[2] != 0)
		})
	}
}

func TestNamespaceSelectorsWithoutNamespacesAreUnchecked(t *testing.T) {
	const byTeam, byName = "namespaceSelector: {matchLabels: {team: red}}", "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}"
	for name, c := range map[string]struct {
		question
		gaps int
	}{
		"its own":               {web(away(term("db", byTeam))), 1},
		"a placed pod's":        {web("", pod("db", "a0", away(term("web", byTeam)))), 1},
		"one about other pods":  {web("", pod("db", "a0", away(term("db", byTeam)))), 0},
		"one that needs a name": {web(away(term("db", byName))), 0},
		"with Namespaces":       {web(away(term("db", byTeam))).withTeams(), 0},
	} {
		cf.Same(t, name, len(c.evaluate(t).NotChecked()), c.gaps)
	}
}

const malformed = "{topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: Near}]}}"

func TestErrors(t *testing.T) {
	for want, c := range map[string]struct {
		question
		kind error
	}{
		"nil": {question{}, podaffinity.ErrInvalidPod},
		`spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[1]: labelSelector: operator "Near"`: {
			web(away(term("db"), malformed)), podaffinity.ErrInvalidPod},
		"spec.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[0]: namespaceSelector": {
			web(ratherNear("1", term("db", "namespaceSelector: {matchLabels: {'a b': c}}"))), podaffinity.ErrInvalidPod},
		"hardPodAffinityWeight is 101": {web("").with("hardPodAffinityWeight: 101"), podaffinity.ErrInvalidOptions},
		"hardPodAffinityWeight is -1":  {web("").with("hardPodAffinityWeight: -1"), podaffinity.ErrInvalidOptions},
	} {
		if _, err := c.ask(); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %v with %q", err, c.kind, want)
		}
	}
}

func TestAMalformedObjectAffectsOnlyWhatDependsOnIt(t *testing.T) {
	// The list with the malformed term is void. The pod's other list and its labels count.
	garbled := pod("db", "a0", away(term("web"), malformed)+", "+ratherNear("5", term("web")))
	q := web("", nil, garbled, pod("cache", "b0", away(term("web"))), pod("queue", "x0", away(termBy("''", "web"))))
	q.namespaces = []*v1.Namespace{nil}
	eval := q.evaluate(t)
	cf.Same(t, "feasible nodes", eval.Feasible(), []string{"a0", "a1", "x0"})
	cf.Same(t, "scores", eval.Score(eval.Feasible()), []int64{100, 100, 0})
	cf.Same(t, "scores without the pod", eval.WithoutPod(garbled, "a0").Score(eval.Feasible()), []int64{0, 0, 0})

	q.pod = pod("web-new", "", away(term("db")))
	cf.Same(t, "nodes away from it", q.evaluate(t).Feasible(), []string{"x0"})
}
