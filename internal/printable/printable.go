// Package printable makes users' text safe to show.
package printable

import (
	"strconv"
	"strings"
)

// Line returns the text with line breaks, terminal escapes and every other
// character that does not print spelled out as in a Go string.
func Line(text string) string {
	var line strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}
