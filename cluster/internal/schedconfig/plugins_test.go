package schedconfig_test

import (
	"fmt"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/internal/framework"
	"github.com/schedpolicy/schedpolicy/cluster/internal/schedconfig"
)

func TestResolve(t *testing.T) {
	known := []framework.Plugin{{Name: "A", Filters: true}, {Name: "B", Filters: true, Scores: true, Weight: 2}}
	for plugins, want := range map[string]string{
		"":                                "{[A B] [A B] map[B:2]} true",
		"filter: {disabled: [{name: A}]}": "{[A B] [B] map[B:2]} true",
		"filter: {enabled: [{name: B}]}":  "{[A B] [B A] map[B:2]} true",
		"score: {enabled: [{name: B, weight: 5}]}": "{[A B] [A B] map[B:5]} true",
		"multiPoint: {disabled: [{name: '*'}]}":    "{[] [] map[B:0]} false",
		"multiPoint: {enabled: [{name: Own}]}":     "{[A B] [A B Own] map[B:2 Own:1]} true",
	} {
		c, err := schedconfig.Parse([]byte("kind: KubeSchedulerConfiguration\nprofiles: [{plugins: {" + plugins + "}}]"))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(c.Profiles[0].Plugins.Resolve(known), c.Profiles[0].Plugins.Preempts()); got != want {
			t.Errorf("%s: got %s, want %s", plugins, got, want)
		}
	}
}
