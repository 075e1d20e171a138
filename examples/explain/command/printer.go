package command

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"

	"golang.org/x/term"

	"github.com/schedpolicy/schedpolicy/examples/explain/report"
)

const (
	defaultWidth               = 120
	jsonFormat   report.Format = "json"
)

// A printer is the only way to standard output. Its text comes from package report, so that
// no name or log line from the input can reach a terminal as a control character.
type printer struct {
	Command
	format   report.Format
	width    int
	progress *progress
}

func (c Command) newPrinter(format report.Format) *printer {
	columns, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	return &printer{Command: c, format: format, width: cmp.Or(max(columns, 0), terminalWidth(c.Stdout), defaultWidth), progress: newProgress(c.Stderr)}
}

// terminalWidth returns 0 for anything but a terminal.
func terminalWidth(w io.Writer) (width int) {
	if file, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return width
}

// print draws the answer, or prints it as a line of JSON.
func (p *printer) print(answer report.Document) error {
	if p.format != jsonFormat {
		return p.write(report.Render(answer, p.format, p.width))
	}
	return printJSON(p, answer)
}

func printJSON[Answer any](p *printer, answer Answer) error {
	text, err := report.JSON(answer)
	if err != nil {
		return err
	}
	return p.write(text + "\n")
}

func (p *printer) write(text string) error {
	p.progress.clear()
	_, err := io.WriteString(p.Stdout, text)
	return err
}

// remark tells the person something that is not part of an answer.
func (p *printer) remark(text string) {
	p.progress.clear()
	fmt.Fprintln(p.Stderr, report.EscapeLine(text))
}

func (p *printer) warn(text string) { p.remark(p.Name + ": warning: " + text) }
