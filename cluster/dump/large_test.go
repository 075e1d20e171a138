//go:build !race

// Reaching these limits takes the race detector very long. .ci/run also tests without it.

package dump_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/schedpolicy/schedpolicy/cluster/dump"
)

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
		t.Run(name, func(t *testing.T) { wantNames(t, read(t, text), "Pod default/p") })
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
