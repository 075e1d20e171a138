// Package report draws the answers of package command: as tables for a terminal, as Markdown
// for a pull request, or as one HTML file. An answer writes itself once, to a page of lines and
// tables, and each format lays that out. Text from the cluster stays text in all of them.
package report

import (
	"fmt"
	"strings"

	"github.com/schedpolicy/schedpolicy/cluster/verdict"
)

// A Format is a way to lay out a page.
type Format string

// The formats.
const (
	Table    Format = "table"
	Markdown Format = "markdown"
	HTML     Format = "html"
)

// A Document is an answer that can be drawn.
type Document interface{ writeTo(*page) }

// Render returns a whole document. Only a table is fitted to the width.
func Render(d Document, format Format, width int) string {
	p := &page{format: format, width: width}
	if format != Table {
		p.width = 200
	}
	d.writeTo(p)
	switch format {
	case Markdown:
		return markdown(p.blocks)
	case HTML:
		return html(p.blocks)
	default:
		return text(p.blocks, width)
	}
}

// A page is the blocks of a document.
type page struct {
	format Format
	// width is about how many characters fit a line, for lists of names.
	width  int
	blocks []*block
}

type blockKind string

const (
	verdictBlock blockKind = "verdict"
	headingBlock blockKind = "heading"
	lineBlock    blockKind = "line"
	codeBlock    blockKind = "code"
	tableBlock   blockKind = "table"
	gapBlock     blockKind = "gap"
	// Only HTML has these two.
	loadBlock  blockKind = "load"
	chartBlock blockKind = "chart"
)

// A block's fields are exported for the HTML template. Its texts have no control characters.
type block struct {
	Kind blockKind
	Text string
	// A table without a header is a list.
	Header []string
	Rows   [][]string
	Zones  []*zoneLoad
	Charts []chart
}

func (p *page) add(kind blockKind, text string) {
	p.blocks = append(p.blocks, &block{Kind: kind, Text: EscapeLine(text)})
}

func (p *page) verdict(v verdict.Verdict)       { p.add(verdictBlock, string(v)) }
func (p *page) line(format string, args ...any) { p.add(lineBlock, fmt.Sprintf(format, args...)) }

// heading is left out of a terminal's tables, whose headers say as much.
func (p *page) heading(text string) { p.add(headingBlock, text) }

// code is a line to copy, which is never wrapped.
func (p *page) code(text string) { p.add(codeBlock, text) }

// gap ends a paragraph, if there is one.
func (p *page) gap() { p.add(gapBlock, "") }

// header starts a table.
func (p *page) header(cells ...string) {
	p.blocks = append(p.blocks, &block{Kind: tableBlock, Header: escapeAll(cells)})
}

// row has as many cells as the rows next to it.
func (p *page) row(cells ...string) {
	if len(p.blocks) == 0 || p.blocks[len(p.blocks)-1].Kind != tableBlock {
		p.header()
	}
	table := p.blocks[len(p.blocks)-1]
	table.Rows = append(table.Rows, escapeAll(cells))
}

func escapeAll(cells []string) (safe []string) {
	for _, cell := range cells {
		safe = append(safe, EscapeLine(cell))
	}
	return safe
}

// most returns how many rows to list: this many on a screen, and far more in a browser.
func (p *page) most(onScreen int) int {
	if p.format == HTML {
		return mostHTMLRows
	}
	return onScreen
}

func (p *page) notChecked(gaps []string) {
	if len(gaps) > 0 {
		p.line("Not checked: %s.", strings.Join(gaps, "; "))
	}
}
