package main

import (
	"os"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/schedpolicy/schedpolicy/examples/explain/command"
)

func TestTheClusterRoleAllowsJustTheLists(t *testing.T) {
	text, err := os.ReadFile("clusterrole.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var role rbacv1.ClusterRole
	if err := yaml.UnmarshalStrict(text, &role); err != nil {
		t.Fatal(err)
	}
	var allowed, needed []string
	for _, rule := range role.Rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					allowed = append(allowed, verb+" "+group+"/"+resource)
				}
			}
		}
	}
	for _, r := range command.Resources() {
		needed = append(needed, "list "+r.Group+"/"+r.Resource)
	}
	slices.Sort(allowed)
	slices.Sort(needed)
	if !slices.Equal(allowed, needed) {
		t.Errorf("the role allows\n%q, and the command needs\n%q", allowed, needed)
	}
}
