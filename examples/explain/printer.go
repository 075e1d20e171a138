package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/schedpolicy/schedpolicy/internal/printable"
)

// A report is one answer. It is printed as one line of JSON, or writes itself
// to a page.
type report interface {
	writeTo(*page)
}

// A printer is the only way to standard output, so that no name or log line
// from the input can reach a terminal as a control character.
type printer struct {
	json           bool
	stdout, stderr io.Writer
	progress       *progress
	printed        bool
}

func (p *printer) print(r report) error {
	p.progress.clear()
	if p.json {
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r); err != nil {
			return err
		}
		_, err := fmt.Fprintln(p.stdout, printable.JSON(strings.TrimSpace(encoded.String())))
		return err
	}
	text := &page{tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)}
	if p.printed {
		text.line("")
	}
	p.printed = true
	r.writeTo(text)
	return text.columns.Flush()
}

// remark tells the person something that is not part of an answer.
func (p *printer) remark(text string) {
	p.progress.clear()
	fmt.Fprintln(p.stderr, printable.Line(text))
}

// A page is lines of text, in which adjacent rows align as a table.
type page struct {
	columns *tabwriter.Writer
}

func (p *page) line(format string, args ...any) {
	p.row(fmt.Sprintf(format, args...))
}

func (p *page) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = printable.Line(cell)
	}
	fmt.Fprintln(p.columns, strings.Join(safe, "\t"))
}
