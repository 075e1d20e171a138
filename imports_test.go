package schedpolicy_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/schedpolicy/schedpolicy"

var policies = []string{"topologyspread", "pdb", "localstorage", "priorities", "arbiter", "cluster/nodefit", "cluster/podaffinity", "cluster/volumefit", "cluster/devicefit"}

// A goPackage leaves out what only its tests import.
type goPackage struct {
	ImportPath    string
	Imports, Deps []string
}

// packages returns the module's packages by their path within it.
func packages(t *testing.T) map[string]goPackage {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-json=ImportPath,Imports,Deps", "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]goPackage{}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all[strings.TrimPrefix(p.ImportPath, module+"/")] = p
	}
	return all
}

// under returns those of the paths that are, or lie below, one of the roots.
func under(paths []string, roots ...string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(roots, func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") })
	})
}

func TestImportRules(t *testing.T) {
	all := packages(t)
	forbid := func(name, why string, found []string) {
		if len(found) > 0 {
			t.Errorf("%s has %v: %s", name, found, why)
		}
	}
	for name, p := range all {
		forbid(name, "the module compiles no client", under(p.Deps, "k8s.io/client-go", "k8s.io/kubernetes"))
		if slices.Contains(p.Deps, "k8s.io/component-helpers/scheduling/corev1") {
			t.Errorf("%s needs component-helpers' scheduling/corev1, whose older releases do not compile with a newer k8s.io/api", name)
		}
		if len(under([]string{name}, "arbiter")) == 0 {
			forbid(name, "only arbiter imports the engine", under(p.Imports, "github.com/dop251/goja"))
		}
		if name != "cluster/devicefit/cel" && len(under([]string{name}, "examples")) == 0 {
			forbid(name, "a program links CEL only if it asks for it", under(p.Deps, "github.com/google/cel-go"))
		}
	}
	for _, policy := range policies {
		p, ok := all[policy]
		if !ok {
			t.Fatal("no package ", policy)
		}
		forbid(policy, "rapid registers global flags", under(p.Deps, "pgregory.net/rapid"))
		for _, other := range policies {
			if other != policy {
				sharedTypes := func(path string) bool { return path == module+"/localstorage/volume" }
				forbid(policy, "no policy imports another", slices.DeleteFunc(under(p.Deps, module+"/"+other), sharedTypes))
			}
		}
		for _, path := range append(under(p.Deps, module), p.ImportPath) {
			part := strings.TrimPrefix(path, module+"/")
			forbid(part, "a policy is pure", under(all[part].Imports, "os", "net", "log", "syscall", "k8s.io/klog"))
		}
	}
	forbid("cluster", "the engine stays optional", under(all["cluster"].Deps, module+"/arbiter", "github.com/dop251/goja", "pgregory.net/rapid"))
	forbid("cluster", "it is pure", under(all["cluster"].Imports, "os", "log", "syscall", "k8s.io/klog"))
	for _, example := range []string{"examples/explain", "examples/explain/command", "examples/explain/report", "examples/whatif", "examples/upgrade"} {
		forbid(example, "an example proves the public API sufficient", under(all[example].Imports, module+"/internal"))
	}
	const dump = "cluster/dump"
	if _, ok := all[dump]; !ok {
		t.Fatal("no package ", dump)
	}
	forbid(dump, "the engine stays optional", under(all[dump].Deps, module+"/arbiter", "github.com/dop251/goja"))
	for name, p := range all {
		if len(under([]string{name}, dump, "examples")) == 0 {
			forbid(name, "no policy or kit needs the reader", under(p.Deps, module+"/"+dump, "github.com/go-json-experiment/json"))
		}
	}
	forbid("the root package", "it holds documentation only", all[module].Imports)
}
