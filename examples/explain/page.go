package main

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	columnGap = 2
	// With less room than this, a table's last column moves to lines of its own.
	narrowestColumn = 30
	hangingIndent   = 4
)

// A page is text that fits a width. Adjacent rows align as a table, whose last
// column wraps.
type page struct {
	width int
	text  strings.Builder
	rows  [][]string
}

// line writes a sentence, wrapped.
func (p *page) line(format string, args ...any) {
	p.flush()
	p.wrap("", escapeLine(fmt.Sprintf(format, args...)), columnGap)
}

// gap ends a paragraph, if there is one.
func (p *page) gap() {
	p.flush()
	if text := p.text.String(); text != "" && !strings.HasSuffix(text, "\n\n") {
		p.text.WriteByte('\n')
	}
}

func (p *page) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = escapeLine(cell)
	}
	p.rows = append(p.rows, safe)
}

// String ends with one line break.
func (p *page) String() string {
	p.flush()
	return strings.TrimRight(p.text.String(), "\n") + "\n"
}

// flush lays out the rows, which have the same number of cells.
func (p *page) flush() {
	if len(p.rows) == 0 {
		return
	}
	last := len(p.rows[0]) - 1
	widths := make([]int, last)
	for _, row := range p.rows {
		for i, cell := range row[:last] {
			widths[i] = max(widths[i], length(cell)+columnGap)
		}
	}
	for _, row := range p.rows {
		var start string
		for i, cell := range row[:last] {
			start += cell + strings.Repeat(" ", widths[i]-length(cell))
		}
		indent := length(start)
		if room := p.width - indent; room < narrowestColumn && length(row[last]) > room {
			if strings.TrimSpace(start) != "" {
				p.wrap("", start, columnGap)
			}
			start, indent = strings.Repeat(" ", hangingIndent), hangingIndent
		}
		p.wrap(start, row[last], indent)
	}
	p.rows = nil
}

// wrap writes the text after the start, breaking it at spaces. A word that is too
// long for a line stays whole, since it is a name that someone may want to copy.
func (p *page) wrap(start, text string, indent int) {
	line, hasWord := start, false
	for word := range strings.SplitAfterSeq(text, " ") {
		bare := strings.TrimRight(word, " ")
		if hasWord && bare != "" && length(line)+length(bare) > p.width {
			p.text.WriteString(strings.TrimRight(line, " ") + "\n")
			line = strings.Repeat(" ", indent)
		}
		line, hasWord = line+word, hasWord || bare != ""
	}
	p.text.WriteString(strings.TrimRight(line, " ") + "\n")
}

func length(text string) int { return utf8.RuneCountInString(text) }

// shorten cuts a text that is longer than the width, and marks the cut.
func shorten(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-1]) + "…"
	}
	return text
}

// count gives "1 pod" or "2 pods".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// someNames lists as many names as fit the width, and counts the rest.
func someNames(names []string, width int) string {
	text := names[0]
	for i, name := range names[1:] {
		if len(text)+len(name) > width {
			return fmt.Sprintf("%s and %d more", text, len(names)-1-i)
		}
		text += ", " + name
	}
	return text
}

func join[Name fmt.Stringer](names []Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.String()
	}
	return strings.Join(texts, ", ")
}

func (p *page) notChecked(gaps []string) {
	if len(gaps) > 0 {
		p.line("Not checked: %s.", strings.Join(gaps, "; "))
	}
}
