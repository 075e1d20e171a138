package report

import (
	"strings"
	"unicode/utf8"
)

const (
	columnGap = 2
	// With less room than this, a table's last column moves to lines of its own.
	narrowestColumn = 30
	hangingIndent   = 4
)

// A terminal is text that fits a width.
type terminal struct {
	width int
	text  strings.Builder
}

func text(blocks []*block, width int) string {
	t := &terminal{width: width}
	for _, b := range blocks {
		switch b.Kind {
		case verdictBlock:
			t.wrap("", "Verdict: "+b.Text+".", columnGap)
		case lineBlock:
			t.wrap("", b.Text, columnGap)
		case codeBlock:
			t.text.WriteString(strings.Repeat(" ", hangingIndent) + b.Text + "\n")
		case tableBlock:
			t.table(b)
		case gapBlock:
			if text := t.text.String(); text != "" && !strings.HasSuffix(text, "\n\n") {
				t.text.WriteByte('\n')
			}
		case headingBlock, loadBlock, chartBlock:
		}
	}
	return strings.TrimRight(t.text.String(), "\n") + "\n"
}

// table aligns the columns, and wraps the last.
func (t *terminal) table(b *block) {
	rows := b.Rows
	if b.Header != nil {
		rows = append([][]string{b.Header}, rows...)
	}
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i, cell := range row[:last] {
			widths[i] = max(widths[i], length(cell)+columnGap)
		}
	}
	for _, row := range rows {
		var start string
		for i, cell := range row[:last] {
			start += cell + strings.Repeat(" ", widths[i]-length(cell))
		}
		indent := length(start)
		if room := t.width - indent; room < narrowestColumn && length(row[last]) > room {
			if strings.TrimSpace(start) != "" {
				t.wrap("", start, columnGap)
			}
			start, indent = strings.Repeat(" ", hangingIndent), hangingIndent
		}
		t.wrap(start, row[last], indent)
	}
}

// wrap writes the text after the start, breaking it at spaces. A word that is too
// long for a line stays whole, since it is a name that someone may want to copy.
func (t *terminal) wrap(start, text string, indent int) {
	line, hasWord := start, false
	for word := range strings.SplitAfterSeq(text, " ") {
		bare := strings.TrimRight(word, " ")
		if hasWord && bare != "" && length(line)+length(bare) > t.width {
			t.text.WriteString(strings.TrimRight(line, " ") + "\n")
			line = strings.Repeat(" ", indent)
		}
		line, hasWord = line+word, hasWord || bare != ""
	}
	t.text.WriteString(strings.TrimRight(line, " ") + "\n")
}

func length(text string) int { return utf8.RuneCountInString(text) }
