package dump_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

// Other systems refuse such names or links.
func TestDirectorySkipsWhatItCannotOpenOrName(t *testing.T) {
	top := t.TempDir()
	for name, text := range map[string]string{
		"node.yaml": nodeYAML, "patch.yaml": "apiVersion: v1\nmetadata: {name: p}\n", "pod.json.gz": gzipped(t, podJSON),
		"chart.tgz": gzipped(t, tarOf(t, "templates/pod.yaml", "kind: {{ .Kind }}\n")),
		// This one is Flux's, and an object like any other.
		"kustomization.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: apps}\n",
	} {
		if err := os.WriteFile(filepath.Join(top, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, err := range []error{
		os.Symlink("loop", filepath.Join(top, "loop")), os.Symlink(".", filepath.Join(top, "up")),
		os.WriteFile(filepath.Join(top, "caf\xe9.yaml"), []byte(podYAML), 0o600), os.Mkdir(filepath.Join(top, "d\xe9j\xe0"), 0o700),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	var r dump.Reader
	if err := r.ReadPath(t.Context(), top); err != nil {
		t.Fatal(err)
	}
	wantNames(t, &r, "Node a, Pod default/p")
	wantWarnings(t, &r, top+": skipped 2 files that hold no objects: loop, up", top+": skipped 1 file whose objects have no kind: patch.yaml",
		top+": skipped 1 archive, which is read only if it is given by itself: chart.tgz", top+": skipped 2 files whose names are not UTF-8: caf?.yaml, d?j?")
	if got := r.SkippedKinds(); !slices.Equal(got, []string{"Kustomization"}) {
		t.Errorf("got the skipped kinds %v", got)
	}
}
