package command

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
		p.count("pods", 7, 9)
		p.clear()
		p.clear()
	}
	if want := eraseLine + "7 of 9 pods" + eraseLine; terminal.String() != want || pipe.Len() > 0 {
		t.Errorf("the terminal got %q and the pipe %q, want %q and nothing", &terminal, &pipe, want)
	}
}
