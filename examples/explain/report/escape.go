package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

var plainWord = regexp.MustCompile(`^[\w./:=,@+-]+$`)

// ShellWord quotes a text, if need be, for a command that the user may copy.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// JSON returns one line of JSON. It also escapes the characters that do not print
// and that encoding/json leaves as they are.
func JSON[Value any](value Value) (string, error) {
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

// EscapeLine spells out line breaks, terminal escapes and the like as in a Go string.
func EscapeLine(text string) string {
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
