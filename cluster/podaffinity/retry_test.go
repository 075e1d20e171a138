package podaffinity_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/cluster/podaffinity"
	cf "github.com/schedpolicy/schedpolicy/internal/testkit/clusterfixture"
)

func TestWhichPodChangesMayHelp(t *testing.T) {
	snap := podaffinity.NewSnapshot(podaffinity.Objects{Namespaces: question{}.withTeams().namespaces})
	db, cache, sibling := pod("db-0", "a0", ""), pod("cache-0", "a0", ""), pod("web-0", "a0", "")
	blueDB := term("db", "namespaceSelector: {matchLabels: {team: blue}}")
	for name, c := range map[string]struct {
		affinity      string
		before, after *v1.Pod
		want          bool
	}{
		"a pod that it needs comes":                {near(term("db")), nil, db, true},
		"a pod becomes one that it needs":          {near(term("db")), cache, db, true},
		"a pod that it needs goes":                 {near(term("db")), db, nil, false},
		"a pod that it needs stays":                {near(term("db")), db, db, false},
		"a pod that it needs is on another node":   {near(term("db")), db, pod("db-0", "b0", ""), true},
		"a pod comes that meets one term of two":   {near(term("db"), term("cache")), nil, db, false},
		"another pod comes":                        {near(term("db")), nil, cache, false},
		"a pod of its own group goes":              {near(term("web")), sibling, nil, true},
		"it comes in a selected namespace":         {near(blueDB), nil, pod("db-0", "a0", "", inData), true},
		"it comes in another namespace":            {near(blueDB), nil, db, false},
		"a pod that it avoids goes":                {away(term("db")), db, nil, true},
		"a pod that it avoids has finished":        {away(term("db")), pod("db-0", "a0", "", "status: {phase: Succeeded}"), nil, true},
		"a nominated pod that it avoids goes":      {away(term("db")), pod("db-0", "", ""), nil, true},
		"a pod that it avoids comes":               {away(term("db")), nil, db, false},
		"a pod is now avoided by another key":      {away(term("db"), termBy("rack", "cache")), db, cache, true},
		"a pod is still avoided by the same key":   {away(term("db"), term("cache")), db, cache, false},
		"a pod that it would rather avoid goes":    {ratherAway("1", term("db")), db, nil, false},
		"a pod that avoids it goes":                {"", pod("db-0", "a0", away(term("web"))), nil, true},
		"a pod that avoids others goes":            {"", pod("db-0", "a0", away(term("cache"))), nil, false},
		"a pod goes, but its own term is at fault": {away(term("db"), term("'not a value'")), db, nil, false},
	} {
		cf.Same(t, name, snap.PodChangeMayHelp(pod("web-new", "", c.affinity), c.before, c.after), c.want)
	}
	cf.Same(t, "a nil pod", snap.PodChangeMayHelp(nil, db, nil), false)
}

func TestWhichNodeChangesMayHelp(t *testing.T) {
	inA, inB, racked, bare := cf.Node("n", "zone: a"), cf.Node("n", "zone: b"), cf.Node("n", "zone: a, rack: r"), cf.Node("n", "")
	snap := podaffinity.NewSnapshot(podaffinity.Objects{Nodes: []*v1.Node{racked}, Pods: pods{pod("db-0", "n", away(termBy("rack", "api")))}})
	for name, c := range map[string]struct {
		pod           *v1.Pod
		before, after *v1.Node
		want          bool
	}{
		"a node comes for a pod without terms":        {pod("api-new", "", ""), nil, bare, true},
		"a node comes with the key of its affinity":   {pod("web-new", "", near(term("db"))), nil, inA, true},
		"a node comes without that key":               {pod("web-new", "", near(term("db"))), nil, bare, false},
		"a node changes the domain of its affinity":   {pod("web-new", "", near(term("db"))), inA, inB, true},
		"a node leaves a domain that it avoids":       {pod("web-new", "", away(term("db"))), inA, bare, true},
		"a node goes from a domain that it avoids":    {pod("web-new", "", away(term("db"))), inA, nil, true},
		"a node leaves a domain that keeps it out":    {pod("api-new", "", ""), racked, inA, true},
		"a node leaves a domain that keeps out other": {pod("web-new", "", away(term("db"))), racked, inA, false},
		"a node changes the domain of a preference":   {pod("web-new", "", ratherAway("1", term("db"))), inA, inB, false},
		"a nil pod": {nil, nil, inA, false},
	} {
		cf.Same(t, name, snap.NodeChangeMayHelp(c.pod, c.before, c.after), c.want)
	}
}
