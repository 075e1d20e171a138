// Package printable makes users' text safe to show.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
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

// JSON escapes the characters that do not print in compact JSON text, where
// encoding/json leaves some as they are. The value stays the same.
func JSON(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
