package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Tally counts scenarios by their kind of change. The zero value is empty.
type Tally struct{ rows map[string]tallyRow }

type tallyRow struct{ yes, no, unknown, rerun, differ int }

// Add counts a scenario by its last run. runs is how many it had, and agrees says
// whether the simulation ended as that one did.
func (t *Tally) Add(last Recording, runs int, agrees bool) {
	if t.rows == nil {
		t.rows = map[string]tallyRow{}
	}
	kind, _, _ := strings.Cut(last.Kind, ",")
	for _, name := range []string{kind, "total"} {
		row := t.rows[name]
		switch last.Verdict() {
		case verdict.Yes:
			row.yes++
		case verdict.No:
			row.no++
		default:
			row.unknown++
		}
		if !agrees {
			row.differ++
		} else if runs > 1 {
			row.rerun++
		}
		t.rows[name] = row
	}
}

// String returns a table of the real verdicts.
func (t *Tally) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "change\tyes\tno\tunknown\tagree in a later run\tdiffer")
	for _, name := range slices.Sorted(maps.Keys(t.rows)) {
		row := t.rows[name]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\n", name, row.yes, row.no, row.unknown, row.rerun, row.differ)
	}
	_ = table.Flush() // A strings.Builder does not fail.
	return text.String()
}
