package dump_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

func tree(files map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range files {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

func TestDirectorySkipsFilesWithoutObjects(t *testing.T) {
	files := tree(map[string]string{
		"nodes":            nodeYAML,
		"demo/pods.json":   podJSON,
		"demo/events.json": `{"kind":"EventList","apiVersion":"v1","items":[{"reason":"Pulled"}]}`,
		"demo/jobs.json":   `{"kind":"JobList","apiVersion":"batch/v1","items":[]}`,
		".git/pod":         strings.Replace(podJSON, `"p"`, `"old"`, 1),

		"Chart.yaml":      "apiVersion: v2\nname: shop\n",
		"README.md":       "Apply this: a pod:\n\n    kind: Pod\n",
		"core":            "\x7fELF\x00\x01",
		"demo/p/logs.txt": strings.Replace(podJSON, `"p"`, `"logged"`, 1),
		"demo/p/out":      `{"level":"info","kind":"Pod"}` + "\nstopping: no: more\n",
		"crds.json":       `{"metadata":{},"items":[{"metadata":{"name":"x"},"spec":{}}]}`,
		"redacted.yaml":   "- apiVersion: longhorn.io/v1beta1\n  kind: Node\n  address: ***HIDDEN***\n",
		"empty.yaml":      "",
		"errors.json":     `["forbidden"]`,
	})
	files["pipe"] = &fstest.MapFile{Mode: fs.ModeNamedPipe, Data: []byte("kind: Pod\nspec: 7")}
	files["link"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("gone")}
	var r dump.Reader
	if err := r.ReadFS(t.Context(), "top", files); err != nil {
		t.Fatal(err)
	}
	wantNames(t, &r, "Node a, Pod default/p")
	wantWarnings(t, &r, "top: skipped 9 files that hold no objects: Chart.yaml, README.md, core, ...",
		"top: skipped 1 file whose objects have no kind: crds.json",
		"top: skipped 1 faulty file that starts with a kind that is not read: redacted.yaml")
}

func TestFaultyFileOfObjectsFailsItsDirectory(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"cut.txt":            {listJSON(podJSON)[:30], "truncated"},
		"syntax.yaml":        {podYAML + "a: b: c\n", "invalid YAML: line 9"},
		"late":               {"title: pods\n---\n" + podYAML, "document 1: the object has no kind"},
		"cut.yaml":           {"apiVersion: v1\nitems:\n- metadata: {name: p}\n", "may be truncated"},
		"pods":               {listYAML(podYAML + "a: b: c\n"), "invalid YAML"},
		"warned.json":        {"Warning: deprecated\n{\n\"kind\": \"List\"}\n", "line 1 is a warning from kubectl"},
		"warned.txt":         {"Warning: deprecated\n{\n\"kind\": \"List\"}\n", "line 1 is a warning from kubectl"},
		"kustomization.yaml": {"resources: [a.json]\n", "kubectl kustomize"},
		"component.yaml":     {"apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n", "kubectl kustomize"},
		"mixed.yaml":         {"apiVersion: example.com/v1\nkind: Widget\n---\n" + podYAML + "---\na: b: c\n", "invalid YAML"},
		"after-a-role.yaml":  {"apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n---\n" + podYAML + "a: b: c\n", "invalid YAML"},
		"after-a-role.json":  {`[{"apiVersion":"example.com/v1","kind":"Widget"},` + strings.Replace(podJSON, `"2"`, `"two"`, 1) + "]", "is not a quantity"},
		"misspelled":         {strings.Replace(podYAML, "Pod", "pod", 1), "is spelled Pod"},
	} {
		t.Run(name, func(t *testing.T) {
			var r dump.Reader
			err := r.ReadFS(t.Context(), "top", tree(map[string]string{"a.json": nodeJSON, name: c.text}))
			wantError(t, err, name+": ")
			wantError(t, err, c.want)
			wantNames(t, &r, "")
		})
	}
}

func TestAnOverlaySkipsNoFaultyFile(t *testing.T) {
	files := tree(map[string]string{"db.yaml": "apiVersion: example.com/v1\nkind: Database\na: b: c\n"})
	wantError(t, new(dump.Reader).Overlay().ReadFS(t.Context(), "top", files), "top: db.yaml: from line 1: invalid YAML: line 3")
}

func TestSkippedObjectsLeaveADoubt(t *testing.T) {
	r := new(dump.Reader).Overlay()
	if err := r.ReadFS(t.Context(), "top", tree(map[string]string{"web.yaml": "apiVersion: v1\nKind: Pod\nmetadata: {name: p}\n"})); err != nil {
		t.Fatal(err)
	}
	wantFinding(t, r, verdict.IncompleteInput, "web.yaml: it is skipped")

	top, elsewhere := t.TempDir(), t.TempDir()
	r = new(dump.Reader)
	if err := errors.Join(
		os.WriteFile(filepath.Join(top, "node.yaml"), []byte(nodeYAML), 0o600), os.Symlink(".", filepath.Join(top, "loop")),
		os.WriteFile(filepath.Join(elsewhere, "pod.yaml"), []byte(podYAML), 0o600), os.Symlink(elsewhere, filepath.Join(top, "pods")),
		r.ReadPath(t.Context(), top),
	); err != nil {
		t.Fatal(err)
	}
	wantFinding(t, r, verdict.IncompleteInput, "pods: it links to a directory of manifests")
}

func TestDirectoryWarnsOfCopiesThatDiffer(t *testing.T) {
	var r dump.Reader
	files := tree(map[string]string{"node.json": nodeJSON, "node.yaml": nodeYAML, "pod.yaml": podYAML, "pod.yaml.bak": podYAML + "  priority: 1\n"})
	if err := r.ReadFS(t.Context(), "top", files); err != nil {
		t.Fatal(err)
	}
	wantWarnings(t, &r, "top: 1 object differs between files, and the last file holds: Pod default/p")
}

func TestMissingPath(t *testing.T) {
	wantError(t, new(dump.Reader).ReadPath(t.Context(), "missing.yaml"), "open missing.yaml")
}
