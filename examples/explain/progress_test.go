package main

import (
	"strings"
	"testing"
	"time"
)

func TestProgressShowsOnATerminalOnlyAndIsErased(t *testing.T) {
	var terminal, pipe strings.Builder
	piped := newProgress(&pipe)
	piped.due = time.Time{}
	for _, p := range []*progress{{terminal: &terminal}, piped} {
		p.objects("reading", 7)
		p.clear()
		p.clear()
	}
	if want := eraseLine + "reading: 7 objects" + eraseLine; terminal.String() != want || pipe.Len() > 0 {
		t.Errorf("the terminal got %q and the pipe %q, want %q and nothing", &terminal, &pipe, want)
	}
}
