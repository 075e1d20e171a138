package schedpolicy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestSnippetsStandInCompiledTests(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for page, sources := range map[string][]string{
		"README.md":              {"example_test.go"},
		"docs/arbiter.md":        {"arbiter/sandbox/example_test.go"},
		"docs/cluster.md":        {"example_test.go", "cluster/example_test.go"},
		"docs/devices.md":        {"cluster/devicefit/example_test.go"},
		"docs/diagnosis.md":      {"cluster/fix/example_test.go"},
		"docs/dump.md":           {"cluster/dump/example_test.go"},
		"docs/embedding.md":      {"examples/kube/test/manual/controller_test.go"},
		"docs/extender.md":       {"examples/kube/extender/example_test.go"},
		"docs/fleet.md":          {"cluster/fleet/example_test.go"},
		"docs/gangs.md":          {"cluster/example_test.go"},
		"docs/localstorage.md":   {"localstorage/example_test.go"},
		"docs/nodefit.md":        {"cluster/nodefit/example_test.go"},
		"docs/pdb.md":            {"pdb/example_test.go"},
		"docs/plugins.md":        {"examples/kube/test/manual/scheduler_test.go"},
		"docs/podaffinity.md":    {"cluster/podaffinity/example_test.go"},
		"docs/priorities.md":     {"priorities/example_test.go"},
		"docs/testing.md":        {"scorer_test.go"},
		"docs/topologyspread.md": {"topologyspread/example_test.go"},
		"docs/volumefit.md":      {"cluster/volumefit/example_test.go"},
		"docs/whatif.md":         {"cluster/example_test.go"},
	} {
		snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, page), -1)
		if len(snippets) == 0 {
			t.Errorf("%s has no Go snippet", page)
		}
		for _, snippet := range snippets {
			if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(words(read(t, source)), words(snippet[1])) }) {
				t.Errorf("this snippet of %s is not in %s:\n%s", page, sources, snippet[1])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("docs/*.md")
	for _, page := range append(pages, "README.md") {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+\.md)(?:#([\w-]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := strings.ToLower(strings.ReplaceAll(read(t, filepath.Join(filepath.Dir(page), link[1])), " ", "-"))
			if link[2] != "" && !strings.Contains(target, "#-"+link[2]+"\n") {
				t.Errorf("%s links to %s#%s, which has no such heading", page, link[1], link[2])
			}
		}
		if page != "README.md" && !strings.Contains(read(t, "README.md"), "("+filepath.ToSlash(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
}
