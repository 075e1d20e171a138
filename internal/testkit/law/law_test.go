package law

import (
	"slices"
	"strings"
	"testing"
)

func TestScoreKeepsInput(t *testing.T) {
	for name, c := range map[string]struct {
		score func(labels map[string]string, nodes []string)
		want  string
	}{
		"reads only":       {func(map[string]string, []string) {}, ""},
		"clears labels":    {func(labels map[string]string, _ []string) { clear(labels) }, "the input was changed"},
		"clears the nodes": {func(_ map[string]string, nodes []string) { clear(nodes) }, "the list of nodes"},
		"sorts the nodes":  {func(_ map[string]string, nodes []string) { slices.Sort(nodes) }, "the list of nodes"},
	} {
		labels := map[string]string{"app": "web"}
		err := ScoreKeepsInput(labels, []string{"a", "b"}, func(nodes []string) []int64 {
			c.score(labels, nodes)
			return nil
		})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("a score that %s: got %v, want %q", name, err, c.want)
		}
	}
}
