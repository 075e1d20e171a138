package dump_test

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

func gzipped(t testing.TB, text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

// tarOf takes the files' names and texts in turn.
func tarOf(t testing.TB, files ...string) string {
	var packed strings.Builder
	w := tar.NewWriter(&packed)
	err := w.WriteHeader(&tar.Header{Name: "./", Typeflag: tar.TypeDir})
	for file := range slices.Chunk(files, 2) {
		err = errors.Join(err, w.WriteHeader(&tar.Header{Name: "./" + file[0], Size: int64(len(file[1]))}))
		_, errOfText := io.WriteString(w, file[1])
		err = errors.Join(err, errOfText)
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func zipOf(t testing.TB, files ...string) string {
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		text, err := w.Create(file[0])
		if err == nil {
			_, err = io.WriteString(text, file[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func archivesOf(t testing.TB, files ...string) map[string]string {
	return map[string]string{"tar": tarOf(t, files...), "tar.gz": gzipped(t, tarOf(t, files...)), "zip": zipOf(t, files...)}
}

func TestAnArchiveIsReadAsItsDirectoryIs(t *testing.T) {
	for name, archive := range archivesOf(t,
		"z/pod.yaml", podYAML+"  priority: 7\n", "a/pod.json.gz", gzipped(t, podJSON), "node", nodeYAML,
		"z/logs.txt", strings.Replace(podJSON, `"p"`, `"logged"`, 1), ".git/pod", strings.Replace(podJSON, `"p"`, `"old"`, 1),
	) {
		t.Run(name, func(t *testing.T) {
			r := read(t, archive)
			wantNames(t, r, "Node a, Pod default/p")
			if priority := r.Objects().Pods[0].Spec.Priority; priority == nil {
				t.Error("the last file by name does not hold")
			}
			wantWarnings(t, r, "in: skipped 1 file that holds no objects: z/logs.txt", "in: 1 object differs between files, and the last file holds: Pod default/p")
		})
	}
}

func TestUnpackedBytesCountAgainstMaxBytes(t *testing.T) {
	filler := strings.Repeat("\n", 200_000)
	inputs := archivesOf(t, "node.json", nodeJSON+filler)
	inputs["gzip"], inputs["a log in tar.gz"] = gzipped(t, nodeJSON+filler), gzipped(t, tarOf(t, "node.json", nodeJSON, "a.log", filler))
	inputs["gzip in zip"] = zipOf(t, "node.json.gz", inputs["gzip"])
	for name, text := range inputs {
		for limit, want := range map[int64]error{100_000: dump.ErrTooLarge, 210_000: nil} {
			r := dump.Reader{MaxBytes: limit}
			if err := r.Read(t.Context(), "in", strings.NewReader(text)); !errors.Is(err, want) || r.Has("Node") != (want == nil) {
				t.Errorf("%s within %d: got %v, want %v", name, limit, err, want)
			}
		}
	}
}

func TestPackedInputThatIsCutShortIsAnError(t *testing.T) {
	inputs := archivesOf(t, "node.yaml", nodeYAML, "pod.yaml", podYAML)
	delete(inputs, "tar") // Cut between two files, it looks complete.
	inputs["gzip"] = gzipped(t, nodeYAML+"---\n"+podYAML+padding)
	for name, whole := range inputs {
		for end := 4; end < len(whole); end++ {
			if r, err := tryRead(whole[:end]); err == nil || names(r) != "" {
				t.Errorf("%s, %d of %d bytes: got %q and %v", name, end, len(whole), names(r), err)
			}
		}
	}
}
