package podaffinity_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestExplanationsCarryTheCause(t *testing.T) {
	db, shy := pod("db-0", "a0", ""), pod("db-0", "a0", away(term("web")))
	for name, c := range map[string]struct {
		question
		node, want string
	}{
		"the pod that it avoids": {web(away(term("db")), db), "a1", "zone a holds shop/db-0, which this pod's anti-affinity to app=db selects"},
		"several of them": {web(away(termBy(v1.LabelHostname, "db")), pod("db-2", "a0", ""), db, pod("db-1", "a0", "")), "a0",
			"the node holds shop/db-0 and 2 more, which this pod's anti-affinity to app=db selects"},
		"the pod and term that repel": {web("", shy), "a1", "zone a holds shop/db-0, whose anti-affinity to app=web selects this pod"},
		"a term that selects all": {web("", pod("db-0", "a0", away("{topologyKey: zone, labelSelector: {}}"))), "a1",
			"zone a holds shop/db-0, whose anti-affinity to any pod selects this pod"},

		"the zone that has the pod": {web(near(term("db")), db), "b0", "the pod's affinity needs a pod with app=db, and zone b holds none; zone a does"},
		"the node that has the pod": {web(near(termBy(v1.LabelHostname, "db")), db), "b0",
			"the pod's affinity needs a pod with app=db, and the node holds none; node a0 does"},
		"no such pod": {web(near(term("db", "namespaces: [data, shop]"))), "a0",
			"the pod's affinity needs a pod with app=db in namespace data or namespace shop, and no node with the label zone holds one"},
		"the wrong namespace": {web(near(term("db")), pod("db-0", "a0", "", inData)), "a0",
			"the pod's affinity needs a pod with app=db in namespace shop, and no node with the label zone holds one; data/db-0 has the labels, but is in another namespace"},
		"a namespace selector": {web(near(term("db", "namespaceSelector: {matchLabels: {team: green}}"))).withTeams(), "a0",
			"the pod's affinity needs a pod with app=db in namespaces with team=green, and no node with the label zone holds one"},
		"terms that no one pod meets": {web(near(term("db", "namespaceSelector: {}"), term("cache")), db, pod("cache", "a0", "")), "a0",
			"the pod's affinity needs a pod with app=db,app=cache (one pod must meet all 2 terms) in namespace shop, and no node with the label zone holds one"},
		"no selector":            {web(near("{topologyKey: zone}"), db), "a0", "a term of the pod's affinity has no labelSelector, and so selects no pod"},
		"a key that it lacks":    {web(near(term("db")), db), "x0", "the node has no label zone, which is the topologyKey of the pod's affinity"},
		"a key that no node has": {web(near(termBy("rack", "db")), db), "a0", "no node has the label rack, which is the topologyKey of the pod's affinity"},

		"affinity met":  {web(near(term("db")), db), "a1", "zone a holds shop/db-0, which this pod's affinity for app=db selects"},
		"the first pod": {web(near(term("web"))), "a0", "the pod is the first that its own affinity selects, so it may go anywhere"},
		"a score": {web(ratherAway("10", term("db")), pod("db-1", "a1", ratherNear("3", term("web"))), db), "a0",
			"zone a holds 2 pods which this pod's preferred anti-affinity to app=db selects (-10 each); " +
				"zone a holds 1 pod whose preferred affinity for app=web selects this pod (+3 each)"},
		"nothing":         {web("", db), "a0", "no pod around it attracts or repels"},
		"an unknown node": {web(""), "z9", "the node is not in the snapshot"},
	} {
		t.Run(name, func(t *testing.T) { cf.Same(t, "text", c.evaluate(t).Explain([]string{c.node})[0].String(), c.want) })
	}
}

func TestExplanationsFollowPodsThatMove(t *testing.T) {
	db := pod("db-0", "a0", away(term("web")))
	eval := web("", db).evaluate(t).WithoutPod(db, "a0").WithPod(pod("nominee", "", away(term("web"))), "a1")
	cf.Same(t, "JSON", cf.JSON(t, eval.Explain([]string{"a0"})[0]),
		`{"node":"a0","fits":false,"reason":"node(s) didn't satisfy existing pods anti-affinity rules","score":0,"sum":0,"matches":[{"existing":true,`+
			`"anti":true,"required":true,"topologyKey":"zone","selector":"app=web","namespaces":["shop"],"domain":"a","pods":1,"pod":"shop/nominee","elsewhere":0}]}`)
}

func TestATermThatAPodHasTwiceIsShownTwice(t *testing.T) {
	x := web("", pod("db-0", "a0", near(term("web"), term("web")))).evaluate(t).Explain([]string{"a0"})[0]
	cf.Same(t, "the sum and its matches", []int{int(x.Sum), len(x.Matches)}, []int{2, 2})
}
