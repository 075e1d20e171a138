package main

import (
	"fmt"
	"io"
	"io/fs"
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
	if file, ok := stderr.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeCharDevice != 0 {
			p.terminal = stderr
		}
	}
	return p
}

func (p *progress) objects(stage string, count int) {
	p.show(stage+": %d objects", count)
}

func (p *progress) show(format string, count int) {
	if p.terminal != nil && time.Now().After(p.due) {
		fmt.Fprintf(p.terminal, eraseLine+format, count)
		p.due, p.visible = time.Now().Add(progressInterval), true
	}
}

func (p *progress) clear() {
	if p.visible {
		fmt.Fprint(p.terminal, eraseLine)
		p.visible = false
	}
}
