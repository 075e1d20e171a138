package mirror

import (
	"testing"

	v1 "k8s.io/api/core/v1"

	"github.com/schedpolicy/schedpolicy/localstorage"
)

func TestABrokenCarinaConfigStandsForTheLastGoodOne(t *testing.T) {
	configOf := carinaConfigs(t.Context())
	for _, step := range []struct {
		text string
		want localstorage.Strategy
	}{{"{", ""}, {`{"schedulerStrategy":"spreadout"}`, localstorage.Spreadout}, {"{", localstorage.Spreadout}} {
		got := configOf(&v1.ConfigMap{Data: map[string]string{localstorage.ConfigMapKey: step.text}})
		if got == nil || got.Strategy != step.want {
			t.Errorf("after %s the configuration is %+v, want the strategy %q", step.text, got, step.want)
		}
	}
}
