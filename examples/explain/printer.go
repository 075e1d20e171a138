package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/term"
)

const defaultWidth = 120

// A printer is the only way to standard output. Its text comes from a page or from
// encode, so that no name or log line from the input can reach a terminal as a
// control character.
type printer struct {
	json           bool
	width          int
	stdout, stderr io.Writer
	progress       *progress
}

func newPrinter(json bool, stdout, stderr io.Writer) *printer {
	columns, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	width := cmp.Or(max(columns, 0), terminalWidth(stdout), defaultWidth)
	return &printer{json: json, width: width, stdout: stdout, stderr: stderr, progress: newProgress(stderr)}
}

// terminalWidth returns 0 for anything but a terminal.
func terminalWidth(w io.Writer) (width int) {
	if file, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return width
}

func (p *printer) newPage() *page { return &page{width: p.width} }

// printAnswer prints the answer as a line of JSON, or has it written to a page.
func printAnswer[Answer any](p *printer, answer Answer, write func(*page)) error {
	if !p.json {
		page := p.newPage()
		write(page)
		return p.write(page.String())
	}
	text, err := encode(answer)
	if err != nil {
		return err
	}
	return p.write(text + "\n")
}

func (p *printer) write(text string) error {
	p.progress.clear()
	_, err := io.WriteString(p.stdout, text)
	return err
}

// remark tells the person something that is not part of an answer.
func (p *printer) remark(text string) {
	p.progress.clear()
	fmt.Fprintln(p.stderr, escapeLine(text))
}

// encode returns one line of JSON. It also escapes the characters that do not print
// and that encoding/json leaves as they are.
func encode[Value any](value Value) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return escape(strings.TrimSpace(text.String()), func(r rune) (spelled string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			spelled += fmt.Sprintf(`\u%04x`, unit)
		}
		return spelled
	}), err
}

// escapeLine spells out line breaks, terminal escapes and the like as in a Go string.
func escapeLine(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

func escape(text string, spell func(rune) string) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if strconv.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(spell(r))
		}
	}
	return escaped.String()
}
