package dump_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
	"github.com/schedpolicy/schedpolicy/internal/testkit/fixture"
)

const sixteenMiB = 16 << 20

// endless repeats its text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestWhatCannotBeStreamedIsRefusedEarly(t *testing.T) {
	filler := strings.Repeat("x", 4000)
	for name, c := range map[string]struct{ start, repeated, want string }{
		"a JSON string":      {`{"kind":"Pod","note":"`, filler, "an object is larger than 16 MiB"},
		"a YAML line":        {"note: ", filler, "more than 16 MiB of YAML cannot be read item by item"},
		"a YAML item":        {"items:\n- notes:\n", "  - " + filler + "\n", "more than 16 MiB of YAML"},
		"YAML in flow style": {"{items: [\n", "{note: " + filler + "},\n", "more than 16 MiB of YAML"},
	} {
		t.Run(name, func(t *testing.T) {
			rest := &endless{text: c.repeated}
			wantError(t, new(dump.Reader).Read(t.Context(), "in", io.MultiReader(strings.NewReader(c.start), rest)), c.want)
			if rest.read > sixteenMiB*11/10 {
				t.Errorf("read %d bytes before refusing", rest.read)
			}
		})
	}
}

func TestListsAndLogsMayBeOfAnySize(t *testing.T) {
	secret := `{"kind":"Secret","data":"` + strings.Repeat("x", 1<<20) + `"}`
	bigYAML := "kind: List\nitems:\n" + strings.Repeat("- "+secret+"\n", 17)
	for name, text := range map[string]string{
		"JSON": "[" + listJSON(strings.Repeat(secret+",", 17)+podJSON) + "]",
		"YAML": bigYAML + sequence("", podYAML),
		"logs": logs(strings.Repeat(secret, 17)) + podJSON,
	} {
		if name == "JSON" || fixture.Thorough() { // YAML of this size is slow under the race detector.
			t.Run(name, func(t *testing.T) { wantNames(t, read(t, text), "Pod default/p") })
		}
	}
	if !fixture.Thorough() {
		return
	}
	_, err := tryRead(bigYAML + "- &a " + secret + "\n- {}\n" + padding + "- *a\n")
	wantError(t, err, "from line 23: invalid YAML: unknown anchor 'a' referenced; in a list of more than 16 MiB, an alias must be in the same item")
}

func TestAliasBlowUps(t *testing.T) {
	// tower makes 30 levels, each of which has the one below twice.
	tower := func(base, level string) string {
		text := "a0: &a0 " + base + "\n"
		for i := range 30 {
			text += fmt.Sprintf("a%d: &a%[1]d "+level+"\n", i+1, i)
		}
		return text
	}
	long := "kind: Secret\na: &a " + strings.Repeat("x", 10_000) + "\n"
	for name, c := range map[string]struct{ text, want string }{
		"one long string": {"a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a,", 5000) + "]\n", "aliases expand to more than 16 MiB"},
		"lists":           {tower("[]", "[*a%d, *a%[2]d]"), "aliases expand"},
		"merges":          {tower("{}", "{<<: [*a%d, *a%[2]d]}"), "aliases expand"},
		"many documents":  {strings.Repeat(long+"b: ["+strings.Repeat("*a,", 500)+"]\n---\n", 5), "aliases expand"},
		"a cycle":         {"a: &a [*a]\n", "an anchor contains its own alias"},
		"a merged cycle":  {"a: &a {<<: *a}\n", "an anchor contains its own alias"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tryRead(c.text)
			wantError(t, err, c.want)
		})
	}
}

func TestMaxBytesSpansAllInputs(t *testing.T) {
	r := dump.Reader{MaxBytes: int64(len(nodeJSON + podJSON))}
	for _, text := range []string{nodeJSON, podJSON} {
		if err := r.Read(t.Context(), "in", strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	if err := r.Read(t.Context(), "in", strings.NewReader("\n")); !errors.Is(err, dump.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	r = dump.Reader{MaxBytes: 2048}
	wantError(t, r.Read(t.Context(), "in", &endless{text: "# no end\n"}), "in: the input is larger than 2Ki")
}

func TestLargeFileIsRefusedUnread(t *testing.T) {
	r := dump.Reader{MaxBytes: 100_000, Progress: func(int64, int) { t.Error("the file was read") }}
	err := r.ReadFS(t.Context(), "top", tree(map[string]string{"notes": strings.Repeat("\n", 100_001)}))
	wantError(t, err, "notes: the input is larger than 100k")
}

func TestProgressAndCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream := &endless{text: podJSON}
	r := dump.Reader{MaxBytes: 1 << 20, Progress: func(bytes int64, objects int) {
		if bytes != int64(stream.read) {
			t.Errorf("told of %d bytes after %d", bytes, stream.read)
		}
		if objects >= 100 {
			cancel()
		}
	}}
	if err := r.Read(ctx, "in", stream); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"200": 200, "4Gi": 4 << 30, "1.5M": 1_500_000, "1e30": math.MaxInt64, "1Ei": 1 << 60,
		"1e999999999": 0, "1e-999999999": 0, "0": 0, "-1": 0, "4GB": 0, "": 0,
	} {
		if got, err := dump.ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v, want %d", text, got, err, want)
		}
	}
}
