package command

import (
	"fmt"
	"io"
	"time"
)

const (
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// A progress keeps one line on a terminal up to date while an answer is slow
// to come.
type progress struct {
	terminal io.Writer // nil if standard error is not one
	due      time.Time
	visible  bool
}

func newProgress(stderr io.Writer) *progress {
	p := &progress{due: time.Now().Add(progressDelay)}
	if terminalWidth(stderr) > 0 {
		p.terminal = stderr
	}
	return p
}

// count shows how many of some things are done.
func (p *progress) count(things string, done, total int) { p.show("%d of %d "+things, done, total) }

func (p *progress) show(format string, first, second int) {
	if p.terminal != nil && time.Now().After(p.due) {
		fmt.Fprintf(p.terminal, eraseLine+format, first, second)
		p.due, p.visible = time.Now().Add(progressInterval), true
	}
}

func (p *progress) clear() {
	if p.visible {
		fmt.Fprint(p.terminal, eraseLine)
		p.visible = false
	}
}
