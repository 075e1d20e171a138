package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// GitHub takes 65,536 characters in a comment.
const mostMarkdownBytes, mostMarkdownRows = 60_000, 60

var verdictMarks = map[string]string{"yes": "✅", "unknown": "❔", "no": "❌"}

func markdown(blocks []*block) string {
	var out strings.Builder
	for _, b := range blocks {
		text := markdownOf(b)
		if out.Len()+len(text) > mostMarkdownBytes {
			out.WriteString("The rest is too long for a comment. `-o html` has all of it.\n")
			break
		}
		if text != "" {
			out.WriteString(text + "\n\n")
		}
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}

func markdownOf(b *block) string {
	switch b.Kind {
	case verdictBlock:
		return fmt.Sprintf("### %s Verdict: %s", verdictMarks[b.Text], b.Text)
	case headingBlock:
		return "#### " + inline(b.Text)
	case lineBlock:
		return inline(b.Text)
	case codeBlock:
		fence := fenceFor(b.Text, 3)
		return fence + "sh\n" + b.Text + "\n" + fence
	case tableBlock:
		return markdownTable(b)
	default:
		return ""
	}
}

func markdownTable(b *block) string {
	var lines []string
	add := func(cells []string) {
		cells = slices.Clone(cells)
		for i, cell := range cells {
			cells[i] = inline(cell)
		}
		if b.Header == nil {
			lines = append(lines, "- "+strings.TrimSpace(strings.Join(cells, " ")))
			return
		}
		for i, cell := range cells { // In a table this holds even in a code span.
			cells[i] = strings.ReplaceAll(strings.ReplaceAll(cell, `\|`, `\ |`), "|", `\|`)
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	if b.Header != nil {
		add(titles(b.Header))
		lines = append(lines, strings.Repeat("| --- ", len(b.Header))+"|")
	}
	for _, row := range b.Rows[:min(len(b.Rows), mostMarkdownRows)] {
		add(row)
	}
	if more := len(b.Rows) - mostMarkdownRows; more > 0 {
		lines = append(lines, "", fmt.Sprintf("`-o html` has %d more.", more))
	}
	return strings.Join(lines, "\n")
}

// titles turns a header's "READY" into "Ready", and leaves names in it as they are.
func titles(header []string) []string {
	titles := make([]string, len(header))
	for i, cell := range header {
		words := strings.Fields(cell)
		for j, word := range words {
			if word == strings.ToUpper(word) {
				words[j] = strings.ToLower(word)
			}
		}
		titles[i] = cell[:1] + strings.Join(words, " ")[1:]
	}
	return titles
}

// markup matches a word that Markdown or GitHub could take for more than text: for formatting,
// HTML, a link, a mention, an issue, a formula, an emoji or the start of a block.
var markup = regexp.MustCompile("[\\\\`*_~\\[\\]<>&|#@$]|://|(?i:www\\.|gh-\\d)|:[\\w+-]+:|^([-+=]+|\\d+[.)])$")

// inline puts each such word in a code span, which is the only place where GitHub links nothing.
func inline(text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		isSign := i > 0 && slices.Contains([]string{">", "<", "+", "-", "="}, word)
		isSentenceEnd := i > 0 && strings.Trim(word, "0123456789.)") == ""
		if markup.MatchString(word) && !isSign && !isSentenceEnd {
			fence := fenceFor(word, 1)
			if strings.Contains(word, "`") {
				word = " " + word + " "
			}
			words[i] = fence + word + fence
		}
	}
	return strings.Join(words, " ")
}

// fenceFor returns more backticks than the text has.
func fenceFor(text string, least int) string {
	return strings.Repeat("`", max(least, strings.Count(text, "`")+1))
}
